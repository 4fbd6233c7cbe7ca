// Questions about what happened in a history. None is answered from what Reroll wrote in its record.
import { canStart, readsOf, view } from './cluster/template.ts';
import { isManaged } from './cluster/workload.ts';

export const changes = (how) => (write) => view(how, write.before) !== view(how, write.after);

export const removedKeys = ({ before = {}, after = {} }) => Object.keys(before).filter((key) => !(key in after));

/** When the workload began to watch the keys that it does: by its creation, an opt-in or a release. */
export function watchedSince({ writes }, { id }) {
  const how = (object) => (isManaged(object) ? readsOf(object.spec.template)[id] : undefined);
  return writes.findLast(({ before, after }) => how(before) !== how(after))?.at ?? Infinity;
}

/** The writes with which others changed the template or the opt-in, or took the record away. */
export const writesByOthers = ({ writes }) =>
  writes.filter(({ by, before, after }) => by !== 'reroll' && by !== 'reroll-wait' && before !== after);

const carries = (pass, write) => pass.messages.some(({ audited }) => audited.includes(write));

export const wasReported = ({ world }, write) => world.functions.passes.some((pass) => carries(pass, write));

/** The first finished pass that got the notice of a write. */
export const passFor = ({ world }, write) =>
  world.functions.passes.find((pass) => pass.finishedAt && carries(pass, write));

/**
 * The passes that were bound to compare the source with the workload's record: they finished, were a sweep or had a
 * notice of either, and nothing that the workload requires of the source was missing meanwhile.
 */
export function checksOf(workload, source) {
  const how = workload.reads[source.id] ?? 'optional';
  const since = watchedSince(workload, source);
  const writes = [...source.writes, ...workload.writes.filter(({ by }) => by !== 'reroll')];
  return workload.world.functions.passes.filter(
    (pass) =>
      pass.finishedAt &&
      pass.at > since &&
      (pass.messages.some(({ notice }) => notice.sweep && notice.namespace) ||
        writes.some((one) => carries(pass, one))) &&
      source.valuesBetween(pass.at, pass.finishedAt).every((data) => canStart(how, data)),
  );
}

export const lastCheckBefore = (workload, source, time) =>
  checksOf(workload, source).findLast(({ finishedAt }) => finishedAt <= time);

/** Whether only times can tell about a write: since the check before it, others have changed the workload. */
export function isAmidChanges(workload, source, write) {
  const check = lastCheckBefore(workload, source, write.at);
  return !check || writesByOthers(workload).some(({ at }) => at >= check.at);
}

/** No pass got its notice while the workload watched the source, or a user may have erased what that pass recorded. */
export function isUnnoticed(workload, source, write) {
  const pass = passFor(workload, write);
  const erased = workload.writes.some(({ by, at }) => (by === 'replace' || by === 'undo') && at >= pass?.at);
  return !pass || pass.at < watchedSince(workload, source) || erased;
}
