// What `reroll wait` makes of a workload, once a pass has answered its request. It reads no source and needs no key:
// the record says which pods are stale, and the workload's status says when they have gone.
import { dueSources, valueOf, type WorkloadRecord } from '../../model/record.ts';
import { recordOfTemplate } from '../../model/workload-record.ts';
import { statusOf } from '../../model/workload-status.ts';
import { restartsInPlace, type Workload } from '../../model/workload.ts';
import { isUpToDate, keepsOlderPods, mayKeepOldPods, rolloutStatus, whyItCannotRoll } from './rollout-status.ts';

export type Outcome =
  | { state: 'current' | 'refused' | 'blocked' | 'unreadable' | 'unmanaged' | 'waiting' }
  /** The workload's status may say so before the record does, or without it. */
  | { state: 'failed' | 'stale'; isRecorded: boolean }
  /** `needsPass` says that only a pass can tell when it has ended. */
  | { state: 'rolling'; needsPass: boolean };

/** Whether all stale pods are of older templates, and the status counts those. */
function isEndInStatus(workload: Workload, { rollout, sources, reason }: WorkloadRecord): boolean {
  const isReplaced = Object.values(sources).every(({ state }) => ['restarted', 'changed', 'adopted'].includes(state));
  const isPlain = !rollout?.evict && !rollout?.gated && !mayKeepOldPods(workload) && !whyItCannotRoll(workload);
  return isReplaced && isPlain && reason !== 'stamp-reverted';
}

/** A pod of an older template may read other sources, which the record says nothing of, so none may be left. */
function outcomeOfRollout(workload: Workload, record: WorkloadRecord): Outcome {
  const { rollout, sources } = record;
  const hasStalePods = rollout !== undefined || Object.values(sources).some((source) => valueOf(source)?.stale);
  const needsPass = hasStalePods && !isEndInStatus(workload, record);
  if (isUpToDate(workload) && !needsPass) return { state: 'current' };
  if (rollout?.failed) return { state: 'failed', isRecorded: true };
  // Evictions and restarts in place go on beside a rollout that has stopped.
  if (rollout && (rollout.evict || restartsInPlace(workload))) return { state: 'rolling', needsPass };
  if (rolloutStatus(workload) === 'failed') return { state: 'failed', isRecorded: false };
  return keepsOlderPods(workload) ? { state: 'stale', isRecorded: false } : { state: 'rolling', needsPass };
}

export function outcomeOf(workload: Workload): Outcome {
  // Under a new template the record may be wrong about the pods. That write has a notice of its own.
  const record = recordOfTemplate(workload);
  if (!record) return { state: 'waiting' };
  const { reason, sources, rollout, referencedBy = workload.id } = record;
  if (referencedBy !== workload.id) return { state: 'unmanaged' };
  if (reason === 'unmanaged' || reason === 'blocked' || reason === 'refused') return { state: reason };
  if (record.unreadable) return { state: 'unreadable' };
  const { state } = statusOf(workload, new Map()) ?? {};
  // A restart that is due may be the fix of a rollout that has failed.
  if (state === 'waiting' || dueSources(sources).length > 0) return { state: 'waiting' };
  // Config that is missing may come back with another value, and a rollout's reason does not show that it is.
  if (Object.values(sources).some((source) => source.state === 'missing' || source.lastSeen))
    return rollout?.failed ? { state: 'failed', isRecorded: true } : { state: 'waiting' };
  if (state === 'stale') return { state, isRecorded: true };
  return workload.kind.runsJobs ? { state: 'current' } : outcomeOfRollout(workload, record);
}
