import pMap from 'p-map';
import { listNamespaces } from '../../cluster/namespaces.ts';
import { ownRecord } from '../../model/workload-record.ts';
import { kindsOf, withReferencedDeployments } from '../../model/kinds.ts';
import type { Namespace } from '../../model/metadata.ts';
import { isInScope } from '../../model/scope.ts';
import type { Settings } from '../../model/settings.ts';
import { counted } from '../../model/words.ts';
import type { KubeFlags, OutputFlags } from '../flags.ts';
import { dryRun, readInstallation, type Installation, type Place } from '../inspect/dry-run.ts';
import { noteOnHelm, noteOnRefusal, noteOnUnreadable } from '../inspect/notes.ts';
import { byPlace, listVisible, namedNamespace } from '../inspect/read.ts';
import { knownRefusals, refusalOf } from '../inspect/refusals.ts';
import { reportsOf, withRefusal, type WorkloadReport } from '../inspect/report.ts';
import { basisOf, UNDER_DEFAULTS, type Basis, type SettingsFlags } from '../inspect/settings.ts';
import { watchList } from '../inspect/watches.ts';
import { isCalm, painted, sentenceOf, stateOf } from '../inspect/words.ts';
import { withKube, type Kube } from '../kube/open.ts';
import { table } from '../output/table.ts';
import { bold, progress, show, type Line } from '../output/terminal.ts';

export interface PlanOptions extends KubeFlags, OutputFlags, SettingsFlags {
  namespace?: string;
  allNamespaces?: boolean;
}

interface Plan {
  context: string;
  /** Null for all. */
  namespace: string | null;
  settingsFrom: Basis['from'];
  connected: boolean | null;
  workloads: WorkloadReport[];
  notes: string[];
}

const NAMESPACES_AT_ONCE = 4;

async function readPlaces(kube: Kube, only: string | undefined, settings: Settings, notes: string[]) {
  const { api } = kube;
  const all = only === undefined ? await listNamespaces(api, settings) : [await namedNamespace(kube, only, notes)];
  const namespaces = all.filter((namespace) => isInScope(settings, namespace));
  if (only !== undefined && namespaces.length === 0) notes.push(`The settings leave out the namespace ${only}.`);

  const kinds = kindsOf(settings);
  const scopes =
    only === undefined && settings.namespaces.length === 0 ? [undefined] : namespaces.map(({ name }) => name);
  const lists = await pMap(scopes, (scope) => listVisible(api, withReferencedDeployments(kinds), scope, notes), {
    concurrency: NAMESPACES_AT_ONCE,
  });
  const isPartial = lists.some((list) => list.isPartial);
  const enabled = lists.flatMap(({ workloads }) => workloads).filter(({ kind }) => kinds.includes(kind));
  const byNamespace = Map.groupBy(enabled.sort(byPlace), ({ namespace }) => namespace);
  const placeOf = (namespace: Namespace) => ({
    namespace,
    workloads: byNamespace.get(namespace.name) ?? [],
    isPartial,
  });
  return namespaces.map(placeOf).filter(({ workloads }) => workloads.length > 0);
}

async function planPlace({ api }: Kube, place: Place, installation: Installation, basis: Basis) {
  const [decided, refusals] = await Promise.all([
    dryRun(api, place, installation, basis),
    knownRefusals(api, place.namespace.name, installation.refusals),
  ]);
  return [...reportsOf(decided)].map(([workload, report]) => {
    const refusal = refusalOf(workload, refusals);
    // Reroll does manage what it tries to write to, even if these settings would not.
    const managed = report.managed || refusal !== null;
    const notes = managed ? [...noteOnHelm(workload, decided), ...noteOnRefusal(refusal, refusals)] : [];
    return { report: withRefusal({ ...report, managed }, refusal), notes };
  });
}

async function makePlan(kube: Kube, options: PlanOptions, basis: Basis): Promise<Plan> {
  const only = options.allNamespaces ? undefined : (options.namespace ?? kube.namespace);
  const notes: string[] = [];
  progress('Reading the workloads');
  const places = await readPlaces(kube, only, basis.settings, notes);
  const installation = await readInstallation(kube.api, basis);

  let done = 0;
  const reports = await pMap(
    places,
    async (place) => {
      const planned = await planPlace(kube, place, installation, basis);
      progress(`Read ${++done} of ${counted(places.length, 'namespace')}`);
      return planned;
    },
    { concurrency: NAMESPACES_AT_ONCE },
  );
  const workloads = reports.flat().map(({ report }) => report);

  const hasRecords = places.some((place) => place.workloads.some(ownRecord));
  const isServed = hasRecords || workloads.some(({ refusal }) => refusal);
  if (isServed && installation.connected !== false && basis.from === 'defaults') {
    notes.push(UNDER_DEFAULTS);
  }
  if (hasRecords && installation.keyIsHidden) {
    notes.push('You may not read the fingerprint key, so a change that Reroll has yet to see does not show.');
  }
  const sources = workloads.flatMap((report) => report.sources);
  const closing = [...notes, ...noteOnUnreadable(sources, false), ...reports.flat().flatMap((one) => one.notes)];
  return {
    context: kube.context,
    namespace: only ?? null,
    settingsFrom: basis.from,
    connected: installation.connected,
    workloads,
    notes: [...new Set(closing)],
  };
}

function summaryOf({ workloads, namespace }: Plan): string {
  const managed = workloads.filter((report) => report.managed);
  const byReason = [...Map.groupBy(managed, stateOf)].sort(([a], [b]) => a.localeCompare(b));
  const reasons = byReason.map(([reason, { length }]) => `${length} ${reason}`).join(', ');
  const all = `${counted(workloads.length, 'workload')} in ${namespace ?? 'the cluster'}`;
  const wider = namespace === null ? '' : ' -A looks at every namespace.';
  if (workloads.length === 0) return `There is no workload to look at in ${namespace ?? 'the cluster'}.${wider}`;
  if (managed.length === 0) return `Reroll would manage none of ${all}. "reroll explain KIND/NAME" says why.${wider}`;
  const none = managed.some((one) => one.verdict === 'restart' || stateOf(one) === 'to restart')
    ? ''
    : ', and restart none now';
  return `Reroll would manage ${managed.length} of ${all} (${reasons})${none}.`;
}

function render(plan: Plan): Line[] {
  const isWide = plan.namespace === null;
  const managed = plan.workloads.filter((report) => report.managed);
  const rows = managed.flatMap((report) => {
    const [first = 'nothing yet', ...more] = watchList(report.sources);
    const head = [...(isWide ? [report.namespace] : []), report.workload, painted(report, stateOf(report))];
    return [[...head, first], ...more.map((text) => [...head.map(() => ''), text])];
  });
  const about = (report: WorkloadReport, text: string) =>
    `  ${report.workload}${isWide ? ` in ${report.namespace}` : ''}: ${text}`;
  const section = (title: string, lines: Line[]) => (lines.length > 0 ? [bold(title), ...lines, ''] : []);
  return [
    ...(rows.length > 0
      ? [...table([...(isWide ? ['NAMESPACE'] : []), 'WORKLOAD', 'STATE', 'WATCHES'], rows), '']
      : []),
    ...section(
      'To look at',
      managed.filter((report) => !isCalm(report)).map((report) => about(report, sentenceOf(report))),
    ),
    ...section(
      'Warnings',
      plan.workloads.flatMap((report) => report.warnings.map((text) => about(report, text))),
    ),
    summaryOf(plan),
    ...plan.notes,
  ];
}

export async function plan(options: PlanOptions): Promise<void> {
  const basis = await basisOf(options);
  show(options, await withKube(options, (kube) => makePlan(kube, options, basis)), render);
}
