import { valueOf } from '../../model/record.ts';
import { lastRequest } from '../request.ts';
import type { WorkloadState } from '../workload-state.ts';
import type { Status } from '../status.ts';

/** A source that keeps changing must not put its restart off for ever. */
const MAX_PERIODS = 10;

export function waitForQuiet({ context, drift }: WorkloadState): Status | undefined {
  const { options, now } = context;
  const pausedUntil = drift.dueSince + options.pausePeriod;
  if (options.pausePeriod > 0 && now < pausedUntil) return { reason: 'pause-period', requeueAt: pausedUntil };
  // Whoever waits for the pods has finished writing.
  if ((lastRequest(context).requestSeenAt ?? -1) >= drift.dueSince) return undefined;
  const changes = drift.sources
    .map(({ entry }) => valueOf(entry))
    .map((value) => (value && !value.muted ? value.changedAt : 0));
  const until = Math.min(
    Math.max(...changes) + options.quietPeriod,
    drift.dueSince + MAX_PERIODS * options.quietPeriod,
  );
  return options.quietPeriod > 0 && now < until ? { reason: 'quiet', requeueAt: until } : undefined;
}
