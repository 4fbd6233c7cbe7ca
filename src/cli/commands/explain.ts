import { orForbidden } from '../../cluster/errors.ts';
import { getWorkload } from '../../cluster/workloads.ts';
import { kindsOf, type Kind } from '../../model/kinds.ts';
import { KIND_NAMES } from '../../model/settings.ts';
import { listOf } from '../../model/words.ts';
import type { Workload } from '../../model/workload.ts';
import type { KubeFlags, OutputFlags } from '../flags.ts';
import { readEvents, type EventReport } from '../inspect/events.ts';
import { assumedSettings, explanationOf, leftOut, whyLeftOut, type Explanation } from '../inspect/explanation.ts';
import { dryRun, readInstallation, type Installation } from '../inspect/dry-run.ts';
import { nearest } from '../inspect/nearest.ts';
import { namedNamespace, visibleWorkloads } from '../inspect/read.ts';
import { reportsOf } from '../inspect/report.ts';
import { basisOf, UNDER_DEFAULTS, type Basis, type SettingsFlags } from '../inspect/settings.ts';
import type { SourceReport } from '../inspect/sources.ts';
import { parseTarget } from '../inspect/target.ts';
import { keysOf, painted, sentenceOf } from '../inspect/words.ts';
import { withKube, type Kube } from '../kube/open.ts';
import { columns } from '../output/table.ts';
import { bold, show, yellow, type Line } from '../output/terminal.ts';

export interface ExplainOptions extends KubeFlags, OutputFlags, SettingsFlags {
  namespace?: string;
}

interface Explained extends Explanation {
  context: string;
  settingsFrom: Basis['from'];
  events: EventReport[];
  notes: string[];
}

interface Target {
  kind: Kind;
  name: string;
  namespace: string;
}

async function notFound({ api, context }: Kube, { kind, name, namespace }: Target): Promise<Error> {
  const others = await visibleWorkloads(api, [kind], namespace, []).catch(() => []);
  const meant = nearest(
    name,
    others.map((other) => other.name),
    2,
  );
  const next = meant === undefined ? 'check -n and --context' : `did you mean ${kind.aliases[0]}/${meant}?`;
  return new Error(`context ${context} has no ${kind.aliases[0]}/${name} in ${namespace}: ${next}`);
}

function notesOn({ recordedAt, managed, sources, reason }: Explanation, { connected }: Installation, basis: Basis) {
  const notes: string[] = [];
  if (connected === false) notes.push('The cluster is not connected to Reroll, so nothing restarts.');
  else if (recordedAt === null && managed && reason !== 'newer-record') {
    notes.push('It has no record, so Reroll has yet to see it: this is what a pass would decide.');
  }
  if (connected !== false && recordedAt === null && basis.from === 'defaults') {
    notes.push(UNDER_DEFAULTS);
  }
  const unreadable = sources.filter(({ state }) => state === 'unreadable').map(({ source }) => source);
  if (unreadable.length > 0) notes.push(`You may not read ${listOf(unreadable)}, so only the record tells of that.`);
  return notes;
}

/** The others matter too: it may wait for one, or be blocked by one. */
async function withNeighbours({ api }: Kube, workload: Workload, kinds: Kind[], notes: string[]) {
  const listed = await orForbidden(visibleWorkloads(api, kinds, workload.namespace, notes));
  const others = listed === 'forbidden' ? [] : listed;
  const rollout = others.find(({ uid, target }) => uid !== workload.uid && target.uid === workload.uid);
  if (rollout) notes.push(`${rollout.id} takes its template from ${workload.id}, and has the live pods.`);
  const explained = rollout ?? workload;
  return { explained, workloads: [explained, ...others.filter(({ uid }) => uid !== explained.uid)] };
}

async function investigate(kube: Kube, target: Target, basis: Basis): Promise<Explained> {
  const { api, context } = kube;
  const notes: string[] = [];
  const namespace = await namedNamespace(kube, target.namespace, notes);
  const named = await getWorkload(api, target.kind, target.namespace, target.name);
  if (!named) throw await notFound(kube, target);

  const settings = assumedSettings(basis, named, namespace);
  const { explained, workloads } = await withNeighbours(kube, named, kindsOf(settings), notes);
  const installation = await readInstallation(api, basis);
  const report = reportsOf(await dryRun(api, { namespace, workloads }, installation, settings)).get(explained);
  if (!report) throw new Error(`${explained.id} was not decided on`);
  const why = whyLeftOut(explained, namespace, settings);
  const explanation = why === undefined ? explanationOf(explained, report, basis) : leftOut(report, why);

  const events = await orForbidden(readEvents(api, explained));
  if (events === 'forbidden') notes.push('You may not list Events, so they are left out.');
  return {
    context,
    settingsFrom: basis.from,
    ...explanation,
    events: events === 'forbidden' ? [] : events,
    notes: [...notesOn(explanation, installation, basis), ...notes],
  };
}

function watchLines(report: SourceReport): Line[] {
  const { source, rule, unreadKeys, state, writtenAt, note } = report;
  const facts = [
    [
      'Keys:',
      unreadKeys.length > 0 ? `${keysOf(report)} (not read, so not watched: ${listOf(unreadKeys)})` : keysOf(report),
    ],
    ['Written:', state === 'missing' ? 'it does not exist' : writtenAt],
    ['Note:', note],
  ];
  return [
    `  ${source}, by ${rule}`,
    ...columns(
      facts.flatMap(([name, text]) => (name && text ? [[name, text]] : [])),
      '    ',
    ),
  ];
}

function render(explained: Explained): Line[] {
  const { workload, namespace, recordedAt, next, restarts, sources, warnings, events, notes } = explained;
  const section = (title: string, lines: Line[]) => (lines.length > 0 ? ['', bold(title), ...lines] : []);
  const ignored = sources.filter(({ watched }) => !watched);
  return [
    ...columns([
      ['Workload:', `${workload} in ${namespace}`],
      ['Reason:', painted(explained)],
      ['Message:', sentenceOf(explained)],
      ...(recordedAt ? [['Recorded:', recordedAt]] : []),
      ...(restarts.length > 0 ? [['Restarts:', restarts.join(', ')]] : []),
      ...(next ? [['Next pass:', painted(next, sentenceOf(next))]] : []),
    ]),
    ...section('Watches', sources.filter(({ watched }) => watched).flatMap(watchLines)),
    ...section(
      'Does not watch',
      columns(
        ignored.map(({ source, note }) => [source, note ?? '']),
        '  ',
      ),
    ),
    ...section(
      'Warnings',
      warnings.map((text) => `  ${text}`),
    ),
    ...section(
      'Events',
      columns(
        events.map(({ at, type, reason, message }) => [at, type === 'Warning' ? yellow(reason) : reason, message]),
        '  ',
      ),
    ),
    ...(notes.length > 0 ? ['', ...notes] : []),
  ];
}

export async function explain(text: string, options: ExplainOptions): Promise<void> {
  const basis = await basisOf(options);
  const target = parseTarget(text, kindsOf({ ...basis.settings, kinds: [...KIND_NAMES] }));
  const explained = await withKube(options, (kube) =>
    investigate(kube, { ...target, namespace: options.namespace ?? kube.namespace }, basis),
  );
  show(options, explained, render);
}
