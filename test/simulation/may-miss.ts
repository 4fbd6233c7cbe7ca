// The cases of docs/limits.md in which a pod may stay stale. Each is asked about a write that the pod has missed.
import { second } from './clock.ts';
import { view } from './cluster/template.ts';
import { hasTemplate } from './oracle.ts';
import {
  changes,
  checksOf,
  isAmidChanges,
  isUnnoticed,
  lastCheckBefore,
  passFor,
  removedKeys,
  writesByOthers,
} from './past.ts';

/** Reroll cannot know of these, so it may call the pods current. */
const UNKNOWABLE = {
  'A change in the second of a new pod': ({ workload, source, pod }, write) =>
    isAmidChanges(workload, source, write) &&
    (second(write.at) === second(pod.createdAt) ||
      ((pod.blocked || write.verb === 'create') && second(write.at) === second(pod.startedAt))),

  'A removal with no notice': ({ workload, source }, write) => {
    const removed = removedKeys(write);
    if (removed.length === 0 || !isUnnoticed(workload, source, write) || !isAmidChanges(workload, source, write))
      return false;
    const erased = workload.writes.some(({ by }) => by === 'replace');
    const check = lastCheckBefore(workload, source, write.at);
    if (!check || erased) return true;
    const neverSeen = source
      .valuesBetween(check.at, write.at)
      .some((data) => removed.every((key) => !(key in (data ?? {}))));
    return neverSeen || source.writes.some((other) => other.at < write.at && passFor(workload, other)?.at >= check.at);
  },

  'A change and its reversal': ({ workload, source, pod, how }, write) => {
    const reads = workload.world.functions.passes.flatMap((pass) =>
      pass.reads.filter((read) => read.source === source).map((read) => ({ ...read, pass })),
    );
    const before = reads.findLast(({ at, data }) => at <= pod.startedAt && view(how, data) === view(how, write.after));
    if (!before) return false;
    const released = writesByOthers(workload).findLast(
      ({ at, rolls }) => rolls && at > before.at && at <= pod.createdAt,
    );
    const then = workload.writes.findLast(({ at }) => at <= before.at)?.after;
    const seen = checksOf(workload, source).some(
      ({ at, finishedAt }) =>
        at > before.at &&
        finishedAt < write.at &&
        source.valuesBetween(at, finishedAt).every((data) => view(how, data) !== view(how, write.after)),
    );
    return !seen && (!released || hasTemplate(pod, then ?? released.after) || !hasTemplate(pod, workload.object));
  },

  'Config that only older pods read': ({ workload, source, how }) => workload.reads[source.id] !== how,
};

/** Reroll leaves these pods running, and must say so. */
const REPORTED = {
  'A rollback of the stamp': ({ workload }, write) => {
    const rolls = workload.writes.filter(({ rolls, at }) => rolls && at >= write.at);
    const stamp = rolls.find(({ by }) => by === 'reroll' || by === 'peer');
    return rolls.some(({ by, at }) => by !== 'reroll' && at > stamp?.at);
  },

  'A change before the first sweep': ({ workload, source }, write) => {
    const { cluster, firstSweepAt = Infinity } = workload.world;
    const predates = workload.writes[0].at < cluster.connectedAt && second(write.at) <= second(firstSweepAt);
    return predates && !lastCheckBefore(workload, source, write.at);
  },
};

export const MAY_MISS = Object.keys({ ...UNKNOWABLE, ...REPORTED });

function firstThatApplies(cases, stale) {
  const { source, pod, how } = stale;
  // A value that has come and gone since adds nothing to the miss.
  const missed = source.writes.filter(
    (write) => write.at >= pod.startedAt && changes(how)(write) && view(how, write.after) === view(how, source.data),
  );
  return Object.keys(cases).find((name) => missed.some((write) => cases[name](stale, write)));
}

/** The case that lets Reroll leave a stale pod running, if any does. */
export const whyMissed = (stale) => firstThatApplies({ ...REPORTED, ...UNKNOWABLE }, stale);

/** The case that lets Reroll call a stale pod current, if any does. */
export const whyCalledCurrent = (stale) => firstThatApplies(UNKNOWABLE, stale);
