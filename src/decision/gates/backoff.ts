import { MINUTE, SECOND } from '../../model/duration.ts';
import type { WorkloadRecord } from '../../model/record.ts';
import type { Status } from '../status.ts';
import type { WorkloadState } from '../workload-state.ts';

const BURST = 5;
const BURST_WITHIN = 10 * MINUTE;
const FIRST_GAP = 30 * SECOND;
const LONGEST_GAP = 15 * MINUTE;

const lastRestartAt = ({ context }: WorkloadState): number => context.record?.restarts?.at(-1)?.at ?? 0;

/** A backoff ends when a change arrives as long after the last restart as the longest gap. */
function activeBackoff(state: WorkloadState): WorkloadRecord['backoff'] {
  const { settings, record } = state.context;
  return settings.restartBackoff && state.drift.dueSince - lastRestartAt(state) < LONGEST_GAP
    ? record?.backoff
    : undefined;
}

/** The fix of a failed rollout skips the gap, until that is at its longest: a flapping source can fail each time. */
export function waitForBackoff(state: WorkloadState): Status | undefined {
  const backoff = activeBackoff(state);
  if (!backoff) return undefined;
  const gap = Math.min(FIRST_GAP * 2 ** backoff.level, LONGEST_GAP);
  const until = lastRestartAt(state) + gap;
  if (state.context.now >= until || (state.progress.rollout?.failed && gap < LONGEST_GAP)) return undefined;
  return { reason: 'backoff', burst: BURST, requeueAt: until };
}

export function backoffAfterRestart(state: WorkloadState): WorkloadRecord['backoff'] {
  const { settings, record, now } = state.context;
  const backoff = activeBackoff(state);
  if (backoff) return { ...backoff, level: Math.min(backoff.level + 1, 10) };
  const first = record?.restarts?.at(1 - BURST);
  return settings.restartBackoff && first && now - first.at <= BURST_WITHIN ? { level: 0 } : undefined;
}
