// Somebody else's rollout: a creation, a release or an undo. Reroll follows it to learn whether it replaces the stale
// pods, and to see the sources once more after its pods have started.
import { inLaterSecond } from '../../model/duration.ts';
import { REQUEST_MANAGER } from '../../model/names.ts';
import type { Follow } from '../../model/record.ts';
import { hasRecordedTemplate, recordOfTemplate } from '../../model/workload-record.ts';
import { writesToWorkload } from '../config/notices.ts';
import type { DecisionContext } from '../context.ts';
import { partitionOf, rolloutStatus, whyItCannotRoll, type Obstacle } from './rollout-status.ts';

export type Stuck = Obstacle | 'failed' | 'partition' | 'timed-out';

/** Who has changed the workload since its record, if anything tells. Our own next write can erase the trace. */
export function lastManagerOf({ workload, record, snapshot }: DecisionContext): string | undefined {
  const write = writesToWorkload(snapshot.trigger, workload.target).findLast(
    ({ manager }) => manager !== REQUEST_MANAGER,
  );
  const { manager, at = 0 } = workload.lastChange ?? {};
  const recent = inLaterSecond(record?.at ?? 0, at) ? undefined : manager;
  const recorded = recordOfTemplate(workload)?.follow?.by;
  return write?.manager ?? recorded ?? recent ?? write?.user;
}

/** The timeout starts with each new template, and again when a rollout that had stopped goes on. */
function followedSince({ workload, now }: DecisionContext): number {
  const follow = recordOfTemplate(workload)?.follow;
  return follow && follow.stuck !== 'stopped' ? follow.since : now;
}

/** Why the rollout will not replace the pods of older templates. */
export function whyStuck(context: DecisionContext): Stuck | undefined {
  const { workload, options, now } = context;
  const status = rolloutStatus(workload);
  if (status === 'failed') return 'failed';
  if (status === 'done' && partitionOf(workload) > 0) return 'partition';
  return (
    whyItCannotRoll(workload) ?? (now - followedSince(context) >= options.rolloutTimeout ? 'timed-out' : undefined)
  );
}

/** The record's `follow`. `hasOldPods` says that stale pods depend on the rollout. */
export function followOf(context: DecisionContext, hasOldPods: boolean): Follow | undefined {
  const { workload, managed } = context;
  const recorded = recordOfTemplate(workload)?.follow;
  const isNew = !hasRecordedTemplate(workload) || recorded !== undefined;
  if (!managed || workload.kind.runsJobs || !(hasOldPods || (isNew && rolloutStatus(workload) === 'rolling')))
    return undefined;
  const why = whyStuck(context);
  const by = recorded ? recorded.by : lastManagerOf(context);
  if (why === undefined) return { since: followedSince(context), by };
  if (!hasOldPods) return undefined;
  return { since: recorded?.since ?? context.now, by, stuck: why === 'timed-out' ? why : 'stopped' };
}
