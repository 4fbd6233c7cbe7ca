import { AUTO, parseBoolean } from '../../model/annotations.ts';
import { configOfWorkload, isFlaggerPrimary, orderOf, type WorkloadConfig } from '../../decision/queries.ts';
import { ownRecord } from '../../model/workload-record.ts';
import { formatTime } from '../../model/duration.ts';
import { SOURCE_KINDS } from '../../model/kinds.ts';
import type { WorkloadRecord } from '../../model/record.ts';
import type { Event, Reason, Verdict } from '../../model/verdict.ts';
import type { Workload } from '../../model/workload.ts';
import type { DryRun } from './dry-run.ts';
import { mistakesOf } from './mistakes.ts';
import { sourcesOf, type SourceReport } from './sources.ts';

export interface VerdictReport extends Pick<WorkloadRecord, 'verdict' | 'reason' | 'message'> {
  /** When a wait for a time ends. */
  until: string | null;
}

export interface WorkloadReport extends VerdictReport {
  namespace: string;
  workload: string;
  managed: boolean;
  sources: SourceReport[];
  warnings: string[];
}

/** The other waits only say when Reroll checks again. */
const TIMED: readonly Reason[] = ['quiet', 'pause-period', 'window', 'backoff'];

function verdictReportOf({ verdict, reason, message, dryRunMessage, requeueAt }: Verdict): VerdictReport {
  return {
    verdict,
    reason,
    message: dryRunMessage ?? message,
    until: TIMED.includes(reason) && requeueAt !== undefined ? formatTime(requeueAt) : null,
  };
}

function whyUnmanaged({ workload, selection }: WorkloadConfig): string {
  if (workload.deleting) return 'it is being deleted';
  if (workload.kind.name === 'Job' && workload.owner)
    return `${workload.owner.kind}/${workload.owner.name} owns it, and such a Job is never managed`;
  if (isFlaggerPrimary(workload))
    return 'it is a Flagger primary, which Flagger rolls itself once the canary has passed';
  if (selection.asks) return 'its annotations pick no source';
  const said = workload.annotations[AUTO] ?? workload.template?.metadata?.annotations[AUTO];
  return parseBoolean(said) === false
    ? `it opts out with ${AUTO}: "${said}"`
    : `no annotation asks for restarts: add ${AUTO}: "true"`;
}

/** Those of a pass and of the record, each once. A misspelt annotation gets the CLI's, which suggests the right one. */
function warningsOf(workload: Workload, ofPass: readonly Event[]): string[] {
  const known = new Set(ofPass.map(({ message }) => message));
  const recorded = (ownRecord(workload)?.warnings ?? []).filter((message) => !known.has(message));
  const kept = ofPass.filter(({ unknownKey }) => unknownKey === undefined).map(({ message }) => message);
  return [...new Set([...kept, ...mistakesOf(workload), ...recorded])];
}

/** What a pass would make of each workload of the namespace. */
export function reportsOf(dryRun: DryRun): Map<Workload, WorkloadReport> {
  const { snapshot, settings, verdicts } = dryRun;
  // What the user may not list says nothing of Reroll's permissions, so it must not become a warning.
  const listed = SOURCE_KINDS.map(
    (kind) => [kind, snapshot.names[kind] === 'forbidden' ? [] : snapshot.names[kind]] as const,
  );
  const scope = { ...snapshot, names: Object.fromEntries(listed) };
  const configs = snapshot.workloads.map((workload) => configOfWorkload(workload, scope, settings));
  const order = orderOf(configs, snapshot, settings);

  function reportOf(config: WorkloadConfig): WorkloadReport {
    const { workload, warnings } = config;
    const verdict = verdicts.get(workload);
    return {
      namespace: workload.namespace,
      workload: workload.id,
      managed: config.managed && !workload.deleting,
      ...(verdict && verdict.reason !== 'unmanaged'
        ? verdictReportOf(verdict)
        : { verdict: 'none', reason: 'unmanaged', message: whyUnmanaged(config), until: null }),
      sources: sourcesOf(config, dryRun),
      warnings: warningsOf(workload, [...warnings, ...order(workload).warnings]),
    };
  }
  return new Map(configs.map((config) => [config.workload, reportOf(config)]));
}
