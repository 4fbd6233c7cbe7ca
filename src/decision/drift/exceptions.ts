// The seven exceptions to the rule in rule.ts.
import type { Pod } from '../../model/children.ts';
import { inLaterSecond, SECOND } from '../../model/duration.ts';
import type { PendingSource, SourceValue } from '../../model/record.ts';
import { currentTemplate, hasLatestRecord } from '../../model/workload-record.ts';
import type { DecisionContext } from '../context.ts';
import { hasNewPeerStamp } from '../peers/stamps.ts';
import { firstSweepOf } from '../reads.ts';
import { currentTemplatePods, isRolledBack, livePods, mayHaveStarted } from '../rollout/pods.ts';
import { isOnDelete, isSettled } from '../rollout/rollout-status.ts';
import type { ObservedSource } from './observed-source.ts';

/** When the value was last seen by a pass that wrote the record, and under which template. */
export const lastSeenOf = ({ lastSeen }: SourceValue, { record }: DecisionContext) =>
  lastSeen ?? { at: record?.at ?? 0, template: record?.template ?? '' };

/**
 * 1. A new fingerprint under an unchanged template restarts. Most edits go this way, which needs neither a clock nor
 * the pods. A record that an undo has put back may be older than our last restart, so it does not count.
 */
export function isTemplateUnchanged(recorded: SourceValue, context: DecisionContext): boolean {
  const { workload } = context;
  // A new template runs no Job, so it delivers no change.
  if (workload.kind.runsJobs) return true;
  return hasLatestRecord(workload) && lastSeenOf(recorded, context).template === currentTemplate(workload);
}

/** 2. One change is never stamped twice, so an undo stands. */
export const isAlreadyStamped = ({ state }: SourceValue): boolean => state === 'restarted';

/**
 * 3. A workload that was there before Reroll is not restarted for a write from before the first sweep. That write may
 * be a label edit, and installing Reroll must restart nothing.
 */
export function isBeforeFirstSweep(
  { state, changedAt }: SourceValue,
  { workload, snapshot }: DecisionContext,
): boolean {
  if (state === 'doubtful') return true;
  if (state !== 'adopted' || workload.createdAt > snapshot.connectedAt) return false;
  return !inLaterSecond(changedAt, snapshot.connectedAt) || !inLaterSecond(changedAt, firstSweepOf(snapshot));
}

/** Exception 3 also holds for a new HMAC key, under which no old fingerprint means anything. Pending restarts are kept. */
export function underNewKey(
  recorded: SourceValue,
  observed: ObservedSource,
  context: DecisionContext,
): SourceValue | undefined {
  const { value, lastWrite } = observed;
  if (recorded.state === 'pending') return { ...recorded, ...value, previous: undefined };
  if (observed.state !== 'seen') return undefined;
  if (!inLaterSecond(lastWrite, recorded.changedAt) || inLaterSecond(lastSeenOf(recorded, context).at, lastWrite))
    return { ...recorded, ...value };
  const isOld = !inLaterSecond(lastWrite, context.snapshot.key.createdAt);
  return isOld ? { ...value, state: 'doubtful', changedAt: lastWrite, stale: true } : undefined;
}

/** 4. A pod that waited for missing required config has the config that appeared, however early it was created. */
export const waitedForConfig = ({ startedAt = Infinity }: Pod, { changedAt, appearedAt }: SourceValue): boolean =>
  appearedAt !== undefined && !inLaterSecond(changedAt, appearedAt) && !inLaterSecond(appearedAt, startedAt);

/**
 * 5. Reloader's or Wave's new stamp for the current data counts as the restart: the change is no later than the pods
 * that it made. A stamp that a rollback has brought back proves nothing.
 */
export function withPeerStamp(
  value: SourceValue,
  recorded: SourceValue,
  observed: ObservedSource,
  context: DecisionContext,
): SourceValue {
  const { workload, snapshot } = context;
  if (!hasNewPeerStamp(context, observed, recorded.stamps, snapshot.sources)) return value;
  if (isOnDelete(workload) || !isSettled(workload) || isRolledBack(context, lastSeenOf(recorded, context).at))
    return value;
  const created = currentTemplatePods(livePods(context), context).map(({ createdAt }) => createdAt);
  return { ...observed.value, state: 'restarted', changedAt: Math.min(value.changedAt, ...created) };
}

/** 6. A late notice moves `changedAt` forward, if its write was made before the value was first seen. */
export function withLateNotice(recorded: SourceValue, { writes, isEdit, writtenBy }: ObservedSource): SourceValue {
  if (recorded.state === 'pending' || recorded.state === 'restarted') return recorded;
  const { state, changedAt, firstSeenAt = 0 } = recorded;
  const late = writes.findLast(({ verb, at }) => verb !== 'create' && at > changedAt && at <= firstSeenAt);
  // A watch event has no time to move it to, but can show that the source was not only created.
  if (!late)
    return state === 'ignored' && isEdit && writtenBy <= firstSeenAt ? { ...recorded, state: 'changed' } : recorded;
  // What kept the earlier write from restarting anything need not hold for this one.
  const reopened = state === 'doubtful' ? 'adopted' : state === 'ignored' ? 'changed' : state;
  return { ...recorded, state: reopened, changedAt: late.at, by: late.user };
}

/** 7. A value that returns cancels its restart only if no container has started since that value was last seen. */
export function cancelledBy(
  { value }: ObservedSource,
  { previous, since }: PendingSource,
  context: DecisionContext,
): SourceValue | undefined {
  if (previous?.value.fingerprint !== value.fingerprint) return undefined;
  // A container of the very second in which the value was seen has that value, unless it changed in that second too.
  const from = Math.min(previous.seenAt + SECOND, since);
  const started = livePods(context).some((pod) => mayHaveStarted(pod, from, context.now));
  return started ? undefined : { ...previous.value, ...value };
}
