import { describeCauses } from '../../decision/queries.ts';
import type { Pod } from '../../model/children.ts';
import { formatDuration, parseDuration } from '../../model/duration.ts';
import { valueOf } from '../../model/record.ts';
import { parseSelector, type Selector } from '../../model/selector.ts';
import { sourceId } from '../../model/source.ts';
import { counted, listOf } from '../../model/words.ts';
import { ownRecord } from '../../model/workload-record.ts';
import type { KubeFlags, OutputFlags } from '../flags.ts';
import { namedNamespace } from '../inspect/read.ts';
import { basisOf, type Basis, type SettingsFlags } from '../inspect/settings.ts';
import { withKube, type Kube } from '../kube/open.ts';
import { table } from '../output/table.ts';
import { green, progress, red, show, yellow, type Line } from '../output/terminal.ts';
import { UsageError } from '../usage-error.ts';
import { follow, hasFailed, isUnderWay, type Ended, type Followed } from '../wait/follow.ts';
import { readPods } from '../wait/read.ts';
import { noReaderError, parseWanted, select, type Wanted } from '../wait/select.ts';

export interface WaitOptions extends KubeFlags, OutputFlags, SettingsFlags {
  namespace?: string;
  selector?: string;
  timeout: string;
}

interface Report {
  workload: string;
  state: Followed['progress']['state'];
  message: string;
}

function timeoutOf(text: string): number {
  const parsed = parseDuration(text);
  if (!parsed.ok) throw new UsageError(`--timeout: ${parsed.error}`);
  if (parsed.value <= 0) throw new UsageError('--timeout: expected more than 0s, as a pass takes time');
  return parsed.value;
}

function selectorOf(text: string | undefined): Selector | undefined {
  const parsed = text === undefined ? undefined : parseSelector(text);
  if (parsed?.ok === false) throw new UsageError(`-l: ${parsed.error}`);
  // As from an unset shell variable, which must not select everything.
  if (parsed?.value.length === 0) throw new UsageError('-l: expected a label selector such as tier=web');
  return parsed?.value;
}

function messageOf({ workload, progress }: Followed, pods?: readonly Pod[]): string {
  const { message = '', unreadable = [], reason, referencedBy, rollout } = ownRecord(workload) ?? {};
  const withCauses = (text: string) => [text, ...describeCauses(workload, pods)].join('; ');
  switch (progress.state) {
    case 'current':
      return workload.kind.runsJobs ? message : 'its pods have the current config';
    case 'requested':
      return 'no pass of Reroll has come';
    case 'deleted':
      return 'it was deleted';
    case 'newer-record':
      return 'a later release of Reroll wrote its record: upgrade this CLI';
    case 'unmanaged':
      return referencedBy === undefined
        ? "under the cluster's settings, Reroll does not manage it"
        : `${referencedBy} takes its template from it, and has the pods: wait for that`;
    case 'unreadable':
      return `Reroll may not read ${listOf(unreadable)}, so its pods may be stale`;
    case 'refused':
      return 'message' in progress ? progress.message : message;
    case 'failed':
      return progress.isRecorded ? message : withCauses('its rollout has failed');
    case 'rolling':
      return withCauses(rollout ? `its rollout has not ended (${message})` : 'its pods are not all new and Ready');
    case 'stale':
      if (!progress.isRecorded) return 'nothing replaces its pods of an older template, which may read other config';
      return reason === 'doubtful' || reason === 'ignored'
        ? `${message}: "kubectl rollout restart" replaces them`
        : message;
    case 'blocked':
    case 'waiting':
      return message;
  }
}

function showProgress(all: readonly Followed[]): void {
  const done = all.filter(({ progress }) => progress.state === 'current').length;
  const next = all.find(isUnderWay);
  const detail = next?.progress.state === 'requested' ? 'waiting for a pass' : next && messageOf(next);
  progress(`${done} of ${counted(all.length, 'workload')} current. ${next?.workload.id}: ${detail}`);
}

/** Only a pass knows that a source is ignored, or that no source has a name that a pattern matches. */
function requireReaders({ sources }: Wanted, namespace: string, all: readonly Followed[]): void {
  const watches = (id: string) => (one: Followed) => {
    const entry = valueOf(ownRecord(one.workload)?.sources[id]);
    return entry !== undefined && !entry.muted;
  };
  const unwatched = sources.map(sourceId).find((id) => !all.some(watches(id)));
  if (unwatched !== undefined) throw noReaderError(unwatched, namespace);
}

/** The one line that says why the wait has failed. */
function failureOf(
  { all, mayReadEvents, error }: Ended,
  reports: readonly Report[],
  timeout: number,
): string | undefined {
  const failed = all.findIndex(hasFailed);
  const report = reports[failed < 0 ? all.findIndex(isUnderWay) : failed];
  if (!report) return undefined;
  const { workload, state, message } = report;
  if (failed >= 0) return `${workload}: ${message}`;
  const timedOut = `timed out after ${formatDuration(timeout)}`;
  if (error) return `${timedOut}: ${error.message}`;
  if (state !== 'requested') return `${timedOut}: ${workload}: ${message}`;
  const refused = mayReadEvents ? '' : ', or its writes may be refused, which only its Events tell';
  return `${timedOut}: no pass came for ${workload}. Reroll may be down, this cluster's feed slow or off${refused}. Run: reroll check ID`;
}

async function waitIn(kube: Kube, name: string, wanted: Wanted, basis: Basis, timeout: number) {
  const deadline = Date.now() + timeout;
  const namespace = await namedNamespace(kube, name, []);
  const ended = await follow(kube.api, name, await select(kube, wanted, namespace, basis), deadline, showProgress);
  const unfinished = ended.all.filter(({ progress: { state } }) => state === 'rolling' || state === 'failed');
  const pods = await readPods(
    kube.api,
    unfinished.map(({ workload }) => workload),
  ).catch(() => undefined);
  const workloads = ended.all.map((one): Report => ({
    workload: one.workload.id,
    state: one.progress.state,
    message: messageOf(one, pods?.get(one.workload.uid)),
  }));
  const failure = failureOf(ended, workloads, timeout);
  if (failure === undefined) requireReaders(wanted, name, ended.all);
  return { failure, result: { context: kube.context, namespace: name, ok: failure === undefined, workloads } };
}

function render({ workloads }: { workloads: readonly Report[] }): Line[] {
  const paint = (state: Report['state']) =>
    (state === 'current' ? green : ['requested', 'waiting', 'rolling'].includes(state) ? yellow : red)(state);
  const rows = workloads.map(({ workload, state, message }) => [workload, paint(state), message]);
  return table(['WORKLOAD', 'STATE', 'WHY'], rows);
}

export async function wait(targets: readonly string[], options: WaitOptions): Promise<void> {
  const [timeout, selector] = [timeoutOf(options.timeout), selectorOf(options.selector)];
  const basis = await basisOf(options);
  const wanted = parseWanted(targets, selector, basis);
  const { failure, result } = await withKube(options, (kube) =>
    waitIn(kube, options.namespace ?? kube.namespace, wanted, basis, timeout),
  );
  show(options, result, render);
  if (failure !== undefined) throw new Error(failure);
}
