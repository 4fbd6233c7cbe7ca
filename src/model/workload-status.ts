// Where a workload stands, for `status`, `check`, `wait` and the alarm, so that they agree.
import { dueSources, stateOf, valueOf, type WorkloadRecord } from './record.ts';
import { standingRefusal, type Refusals } from './refusal.ts';
import { REASONS, type Reason } from './verdict.ts';
import { listOf } from './words.ts';
import { hasNewerRecord, ownRecord } from './workload-record.ts';
import type { Workload } from './workload.ts';

/** The worst first. */
export const STATES = ['refused', 'failed', 'stale', 'waiting', 'rolling'] as const;

export interface WorkloadStatus {
  state: (typeof STATES)[number];
  /** Whether it stays so until somebody acts. One such workload makes its cluster degraded. */
  needsAction: boolean;
  reason: string;
  message: string;
  /** Those for which a restart is due. With none, those that some pods are older than, or that it rolls for. */
  sources: string[];
  since: number | undefined;
}

const isAmong = (reasons: readonly Reason[], { reason }: WorkloadRecord) => reasons.some((one) => one === reason);

const STALE: readonly Reason[] = ['stale-pods', 'stamp-reverted'];
/** These follow from installing Reroll or from a setting, so they are shown and nobody is called. */
const LEFT_STALE: readonly Reason[] = ['doubtful', 'ignored'];
/** No time ends these waits. Nor does it end a hold, but somebody chose that. */
const BLOCKING: readonly Reason[] = ['blocked', 'missing-config', 'bad-annotation'];

const staleSources = ({ sources }: WorkloadRecord) =>
  Object.entries(sources).flatMap(([id, source]) => {
    const value = valueOf(source);
    return value?.stale ? [{ id, at: value.changedAt }] : [];
  });

function stateIn(record: WorkloadRecord): WorkloadStatus['state'] | undefined {
  const state = stateOf(record);
  if (record.reason === 'refused') return 'refused';
  if (state === 'failed' || state === 'waiting') return state;
  if (isAmong([...STALE, ...LEFT_STALE], record)) return 'stale';
  if (record.reason === 'missing-config') return 'waiting';
  if (state === 'rolling') return state;
  return staleSources(record).length > 0 ? 'stale' : undefined;
}

function statusIn(record: WorkloadRecord): WorkloadStatus | undefined {
  const state = stateIn(record);
  if (!state) return undefined;
  const { reason, message, rollout, follow } = record;
  const due = dueSources(record.sources).map(([id, { since }]) => ({ id, at: since }));
  const changes = due.length > 0 ? due : staleSources(record);
  const changedAt = changes.length > 0 ? Math.min(...changes.map(({ at }) => at)) : undefined;
  const isBlocked = changes.length > 0 && isAmong(BLOCKING, record);
  return {
    state,
    needsAction: state === 'refused' || state === 'failed' || isBlocked || isAmong(STALE, record),
    reason,
    message,
    sources: changes.length > 0 ? changes.map(({ id }) => id) : Object.keys(rollout?.sources ?? {}),
    since: state === 'failed' || state === 'rolling' ? (rollout?.at ?? follow?.since) : (changedAt ?? follow?.since),
  };
}

/** Its changes restart nothing, so its pods may be stale at any time. */
const unseen = (reason: string, message: string, sources: string[]): WorkloadStatus => ({
  state: 'stale',
  needsAction: true,
  reason,
  message,
  sources,
  since: undefined,
});

/** Nothing for a workload that is idle, and whose pods are current. */
export function statusOf(workload: Workload, refusals: Refusals): WorkloadStatus | undefined {
  const refusal = standingRefusal(workload, refusals);
  if (refusal) {
    const { message, sources, since } = refusal;
    return { state: 'refused', needsAction: true, reason: 'refused', message, sources, since };
  }
  if (hasNewerRecord(workload)) return unseen('newer-record', REASONS['newer-record'], []);
  const record = ownRecord(workload);
  const status = record && statusIn(record);
  if (status?.needsAction || !record?.unreadable || (status && status.state !== 'stale')) return status;
  return unseen(
    'unreadable',
    `Reroll may not read ${listOf(record.unreadable)}, so its pods may be stale`,
    record.unreadable,
  );
}
