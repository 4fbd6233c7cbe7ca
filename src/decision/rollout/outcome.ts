// What `reroll wait` makes of a workload, once a pass has answered its request. It reads no source and needs no key:
// the record says which pods are stale, and the workload's status says when they have gone.
import { valueOf, type WorkloadRecord } from '../../model/record.ts';
import { recordOfTemplate } from '../../model/workload-record.ts';
import { statusOf } from '../../model/workload-status.ts';
import { restartsInPlace, type Workload } from '../../model/workload.ts';
import { hasOlderPods, isHealthy, mayKeepOldPods, rolloutStatus, whyItCannotRoll } from './rollout-status.ts';

export type Outcome =
  | { state: 'current' | 'refused' | 'blocked' | 'stale' | 'unreadable' | 'unmanaged' | 'waiting' }
  /** The controller may say so before the record does. */
  | { state: 'failed'; isRecorded: boolean }
  /** `needsPass` says that only a pass can tell when it has ended. */
  | { state: 'rolling'; needsPass: boolean };

/** Whether all stale pods are of older templates, and the status counts those. */
function isEndInStatus(workload: Workload, { rollout, sources, reason }: WorkloadRecord): boolean {
  const isReplaced = Object.values(sources).every(({ state }) => ['restarted', 'changed', 'adopted'].includes(state));
  const isPlain = !rollout?.evict && !rollout?.gated && !mayKeepOldPods(workload) && !whyItCannotRoll(workload);
  return isReplaced && isPlain && reason !== 'stamp-reverted';
}

export function outcomeOf(workload: Workload): Outcome {
  // Under a new template the record may be wrong about the pods. That write has a notice of its own.
  const record = recordOfTemplate(workload);
  if (!record) return { state: 'waiting' };
  if (record.reason === 'unmanaged' || record.reason === 'blocked') return { state: record.reason };
  const { state } = statusOf(workload, new Map()) ?? {};
  if (state === 'refused') return { state };
  if (record.unreadable) return { state: 'unreadable' };
  // Config that is missing may come back with another value, and a rollout's reason does not show that it is.
  const isUnseen = Object.values(record.sources).some((source) => source.state === 'missing' || source.lastSeen);
  if (state === 'waiting' || (isUnseen && state !== 'failed')) return { state: 'waiting' };
  if (state === 'stale') return { state: record.reason === 'restarted' ? 'waiting' : state };
  if (workload.kind.runsJobs) return { state: 'current' };

  const status = rolloutStatus(workload);
  const isInStatus = isEndInStatus(workload, record);
  if (isInStatus && !isUnseen && status === 'done' && !hasOlderPods(workload)) return { state: 'current' };
  if (state === 'failed') return { state, isRecorded: true };
  // Evictions and restarts in place go on beside a rollout that has failed.
  if (status === 'failed' && !record.rollout?.evict && !restartsInPlace(workload))
    return { state: 'failed', isRecorded: false };
  const hasStalePods = Object.values(record.sources).some((source) => valueOf(source)?.stale);
  // With no stale pod left, new ones that never get Ready are still no success.
  const isOver = !record.rollout && !hasStalePods && (!record.follow || isHealthy(workload));
  return isOver ? { state: 'current' } : { state: 'rolling', needsPass: !isInStatus };
}
