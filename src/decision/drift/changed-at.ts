// Keeps `changedAt` for one source: the latest time at which the value that the workload reads may have changed.
import { inLaterSecond, SECOND } from '../../model/duration.ts';
import { ABSENT, UNKNOWN, valueOf, type SourceRecord, type SourceValue } from '../../model/record.ts';
import type { DecisionContext } from '../context.ts';
import { currentTemplatePods, livePods, mayHaveStarted } from '../rollout/pods.ts';
import { isSettled } from '../rollout/rollout-status.ts';
import {
  cancelledBy,
  isTemplateUnchanged,
  lastSeenOf,
  underNewKey,
  withLateNotice,
  withPeerStamp,
} from './exceptions.ts';
import { hasLostKey } from './fingerprint.ts';
import { valueOfKeys, type ObservedSource } from './observed-source.ts';

/** What an entry keeps when its state changes. */
export const changeOf = ({ fingerprint, reads, keys, tags, changedAt, by }: SourceValue) => ({
  fingerprint,
  reads,
  keys,
  tags,
  changedAt,
  by,
});

/** The recorded entry, in terms that can be compared with what was observed. */
export function comparable(
  recorded: SourceRecord | undefined,
  observed: ObservedSource,
  context: DecisionContext,
): SourceRecord | undefined {
  const { snapshot, record } = context;
  const { watch, value } = observed;
  if (recorded === undefined || recorded.state === 'missing') return recorded;
  if (record?.key !== snapshot.key.id) return underNewKey(recorded, observed, context);
  if (recorded.reads === value.reads || observed.state !== 'seen') return recorded;
  // The record may be from before `subPath` narrowed the keys. If the wider set is unchanged, so is the narrower one.
  const wider = valueOfKeys(snapshot, watch, watch.referencedKeys);
  if (recorded.reads !== wider.reads) return recorded;
  return { ...recorded, ...value, ...(recorded.fingerprint !== wider.fingerprint && { fingerprint: UNKNOWN }) };
}

/** When required config came to exist, unless pods can have read an earlier value. */
function firstAppearance(observed: ObservedSource, recorded: SourceRecord | undefined, { workload }: DecisionContext) {
  const { watch, source, writes, lastWrite } = observed;
  if (!source || !watch.required) return undefined;
  if (recorded?.state === 'missing') {
    const { keyMissingAt } = recorded;
    if (keyMissingAt === undefined) return source.createdAt;
    return writes.find(({ at }) => at > keyMissingAt)?.at ?? lastWrite;
  }
  const existed = (recorded && recorded.fingerprint !== ABSENT) || writes.some(({ verb }) => verb === 'delete');
  return existed || source.createdAt < workload.createdAt ? undefined : source.createdAt;
}

/** Whether the source has only been created, and the settings say that this restarts nothing. */
function isIgnoredCreation(
  { watch, source, lastWrite, isEdit }: ObservedSource,
  recorded: SourceRecord | undefined,
  { settings }: DecisionContext,
) {
  if (settings.reloadOnCreate || watch.wave || isEdit || lastWrite !== source?.createdAt) return false;
  return recorded === undefined || (recorded.state !== 'pending' && valueOf(recorded)?.fingerprint === ABSENT);
}

/** An audit event names the user. A watch names the last manager, which is the writer only if its time dates the change. */
function writerOf({ writes, source }: ObservedSource, changedAt: number): string | undefined {
  const { user, manager, resourceVersion } = writes.at(-1) ?? {};
  return user ?? (resourceVersion === source?.resourceVersion && changedAt === source?.managedAt ? manager : undefined);
}

function newValue(
  state: 'adopted' | 'changed',
  changedAt: number,
  observed: ObservedSource,
  recorded: SourceRecord | undefined,
  context: DecisionContext,
): SourceValue {
  return {
    state: isIgnoredCreation(observed, recorded, context) ? 'ignored' : state,
    ...observed.value,
    changedAt,
    by: writerOf(observed, changedAt),
    firstSeenAt: context.now,
    appearedAt: firstAppearance(observed, recorded, context),
  };
}

/** The record has nothing for this source, or for this set of its keys. */
function adopt(observed: ObservedSource, recorded: SourceRecord | undefined, context: DecisionContext): SourceValue {
  const changedAt = Math.max(valueOf(recorded)?.changedAt ?? 0, observed.lastWrite);
  if (recorded?.state === 'pending') return { ...recorded, ...observed.value, changedAt };
  return newValue(recorded?.state === 'missing' ? 'changed' : 'adopted', changedAt, observed, recorded, context);
}

/** A removal leaves no time on the object. Without an audit event, all we know is by when it has happened. */
function dateOfChange(
  { source, value, writes, lastWrite, writtenBy }: ObservedSource,
  recorded: SourceValue,
  context: DecisionContext,
): number {
  const seenAt = lastSeenOf(recorded, context).at;
  const isRemoval = source?.managedAt === undefined || hasLostKey(recorded, value);
  const isNoticed = writes.some(({ at, verb }) => at >= seenAt && (source !== undefined || verb === 'delete'));
  const isDated = isRemoval ? isNoticed : !inLaterSecond(seenAt, lastWrite);
  return isDated ? Math.max(lastWrite, recorded.changedAt) : writtenBy;
}

/** Marks a restart as pending. It keeps what an earlier pending one knew, or else the value that it replaces. */
export function asPending(
  value: SourceValue,
  recorded: SourceRecord | undefined,
  { writes, writtenBy }: ObservedSource,
  context: DecisionContext,
): SourceValue {
  const { changedAt } = value;
  const pending = { state: 'pending', ...changeOf(value), by: value.by ?? valueOf(recorded)?.by } as const;
  if (recorded?.state === 'pending') return { ...pending, since: recorded.since, previous: recorded.previous };
  const before = valueOf(recorded);
  if (!before || before.state === 'pending' || before.fingerprint === value.fingerprint)
    return { ...pending, since: changedAt };
  const seenAt = lastSeenOf(before, context).at;
  const since = Math.min(changedAt, writes.find(({ at }) => at >= seenAt)?.at ?? changedAt);
  // A change that left no time may be from the very second in which the value was seen.
  const isDated = changedAt !== writtenBy;
  return {
    ...pending,
    by: value.by,
    since,
    previous: {
      value: { ...before, tags: undefined, lastSeen: undefined },
      seenAt: isDated ? seenAt : Math.max(0, seenAt - SECOND),
    },
  };
}

function withNewValue(observed: ObservedSource, recorded: SourceValue, context: DecisionContext): SourceValue {
  const restored = recorded.state === 'pending' ? cancelledBy(observed, recorded, context) : undefined;
  if (restored) return { ...restored, stale: true };
  const value = newValue('changed', dateOfChange(observed, recorded, context), observed, recorded, context);
  const restarts = value.state !== 'ignored' && isTemplateUnchanged(recorded, context);
  return restarts ? asPending(value, recorded, observed, context) : value;
}

/**
 * The value is as recorded. A write since then is taken for a label edit or the like, unless somebody's
 * release has started pods in between: they may have read a value that was then put back.
 */
function withSameValue(observed: ObservedSource, recorded: SourceValue, context: DecisionContext): SourceValue {
  const { lastWrite } = observed;
  // While a restart waits, further changes are not worth a write, so the record may have missed some.
  if (recorded.state === 'pending') return { ...recorded, changedAt: Math.max(recorded.changedAt, lastWrite) };
  const seenAt = lastSeenOf(recorded, context).at;
  if (isTemplateUnchanged(recorded, context) || lastWrite <= recorded.changedAt || inLaterSecond(seenAt, lastWrite))
    return recorded;
  const pods = isSettled(context.workload) ? currentTemplatePods(livePods(context), context) : livePods(context);
  const started = pods.some((pod) => inLaterSecond(lastWrite, pod.createdAt) && mayHaveStarted(pod, seenAt, lastWrite));
  return started ? newValue('changed', lastWrite, observed, recorded, context) : recorded;
}

/** The entry for a source that has a value now. */
export function track(
  observed: ObservedSource,
  recorded: SourceRecord | undefined,
  context: DecisionContext,
): SourceValue {
  const before = valueOf(recorded);
  if (!before || before.reads !== observed.value.reads) return adopt(observed, recorded, context);
  const value =
    before.fingerprint === observed.value.fingerprint
      ? withSameValue(observed, withLateNotice(before, observed), context)
      : withNewValue(observed, before, context);
  return isTemplateUnchanged(before, context) ? value : withPeerStamp(value, before, observed, context);
}

/** The entry for a source that is missing or unreadable. What was last seen of it stays. */
export function trackUnseen(
  observed: ObservedSource,
  recorded: SourceRecord | undefined,
  context: DecisionContext,
): SourceRecord | undefined {
  const before = valueOf(recorded);
  const { state, source, value } = observed;
  if (before && (state === 'unreadable' || before.reads === value.reads || before.state === 'pending')) {
    const { at, template } = lastSeenOf(before, context);
    const isTrusted = isTemplateUnchanged(before, context);
    return { ...before, lastSeen: before.lastSeen ?? { at, template: isTrusted ? template : UNKNOWN } };
  }
  if (state === 'unreadable') return recorded;
  if (recorded?.state === 'missing')
    return { ...recorded, keyMissingAt: source && (recorded.keyMissingAt ?? context.snapshot.observedAt) };
  // Pods that run without it have read a value that has gone since.
  const running =
    isSettled(context.workload) && currentTemplatePods(livePods(context), context).some(({ startedAt }) => startedAt);
  if (running) return { state: 'changed', fingerprint: UNKNOWN, reads: value.reads, changedAt: 0 };
  return { state: 'missing', keyMissingAt: source && context.snapshot.observedAt };
}
