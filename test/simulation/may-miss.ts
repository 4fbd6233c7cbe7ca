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
  wasReported,
  writesByOthers,
} from './past.ts';

const wasReplaced = (workload) => workload.writes.some(({ by }) => by === 'replace');

/** Removing keys that no check has seen leaves the fingerprint as it was. */
const wereNeverSeen = (keys, source, check, write) =>
  source.valuesBetween(check.at, write.at).some((data) => keys.every((key) => !(key in (data ?? {}))));

/** Reroll cannot know of these, so it may call the pods current. */
const UNKNOWABLE = {
  'A change in the second of a new pod': ({ workload, source, pod }, write) =>
    (isAmidChanges(workload, source, write) || workload.partition > 0) &&
    (second(write.at) === second(pod.createdAt) ||
      ((pod.blocked || write.verb === 'create' || !lastCheckBefore(workload, source, write.at)) &&
        second(write.at) === second(pod.startedAt))),

  'A removal that only a watch reports': ({ workload, source }, write) => {
    const removed = removedKeys(write);
    if (workload.world.cluster.settings.feed !== 'watch' || removed.length === 0) return false;
    if (!wasReported(workload, write) || !isAmidChanges(workload, source, write)) return false;
    const check = lastCheckBefore(workload, source, write.at);
    return !check || wasReplaced(workload) || wereNeverSeen(removed, source, check, write);
  },

  'A removal with no notice': ({ workload, source }, write) => {
    const removed = removedKeys(write);
    if (removed.length === 0 || !isAmidChanges(workload, source, write)) return false;
    const unnoticed = isUnnoticed(workload, source, write);
    const check = lastCheckBefore(workload, source, write.at);
    if (!check || wasReplaced(workload)) return unnoticed;
    const firstPass = workload.world.functions.passes.find((pass) =>
      pass.reads.some((read) => read.source === source && read.at >= write.at),
    );
    // The notice must then come with the release's.
    if (wereNeverSeen(removed, source, check, write)) return unnoticed || passFor(workload, write) !== firstPass;
    return unnoticed && source.writes.some((other) => other.at < write.at && passFor(workload, other)?.at >= check.at);
  },

  'A change and its reversal': ({ workload, source, pod, how }, write) => {
    const reads = workload.world.functions.passes.flatMap((pass) =>
      pass.reads.filter((read) => read.source === source).map((read) => ({ ...read, pass })),
    );
    // A peer's stamp names the value too.
    const stamps = workload.writes
      .filter(({ by }) => by === 'peer')
      .map(({ at }) => ({ at, data: source.valuesBetween(at + 1)[0] }));
    const before = [...reads, ...stamps]
      .sort((a, b) => a.at - b.at)
      .findLast(({ at, data }) => at <= pod.startedAt && view(how, data) === view(how, write.after));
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
    return predates && (wasReplaced(workload) || !lastCheckBefore(workload, source, write.at));
  },
};

export const MAY_MISS = Object.keys({ ...UNKNOWABLE, ...REPORTED });

function firstThatApplies(cases, stale) {
  const { source, pod, how, values } = stale;
  // A value that has come and gone since adds nothing to the miss.
  const missed = source.writes.filter(
    (write) =>
      write.at >= pod.startedAt &&
      changes(how)(write) &&
      values.some((data) => view(how, write.after) === view(how, data)),
  );
  return Object.keys(cases).find((name) => missed.some((write) => cases[name](stale, write)));
}

/** The case that lets Reroll leave a stale pod running, if any does. */
export const whyMissed = (stale) => firstThatApplies({ ...REPORTED, ...UNKNOWABLE }, stale);

/** The case that lets Reroll call a stale pod current, if any does. */
export const whyCalledCurrent = (stale) => firstThatApplies(UNKNOWABLE, stale);
