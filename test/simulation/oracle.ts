// Judges by what each pod saw when it started.
import { isDeepStrictEqual } from 'node:util';
import { canStart, isBroken, view } from './cluster/template.ts';
import { changes } from './past.ts';

/** The live pods that started with other config than there is now, each with a source that differs. */
export function stalePods(workload) {
  return workload.pods.live.flatMap((pod) =>
    Object.entries(pod.saw ?? {}).flatMap(([id, saw]) => {
      const [source, how] = [workload.namespace.source(id), pod.revision.reads[id]];
      return saw === view(how, source.data) ? [] : [{ workload, pod, source, how, values: [source.data] }];
    }),
  );
}

export const hasTemplate = ({ revision }, object) => isDeepStrictEqual(revision.template, object.spec.template);

/** The stale pods that a restart would replace. Those behind somebody's stuck rollout can only be reported. */
export const missedPods = (workload) =>
  stalePods(workload).filter(
    ({ pod }) => !workload.stuck || (hasTemplate(pod, workload.object) && !isKept(workload, pod)),
  );

const isKept = ({ partition }, { name }) => Number(name.split('-').at(-1)) < partition;

/** A neighbour's rollout has failed since Reroll restarted it for the source's last change, which holds the change back. */
export const isBlocked = ({ workload, source, how }) =>
  [...workload.namespace.workloads.values()].some(
    (other) =>
      other !== workload &&
      isBroken(other.object.spec.template) &&
      other.restarts.some(({ at }) => at >= source.writes.findLast(changes(how)).at),
  );

/** The pods that were stale from a pass's beginning on, and so could not surprise it. */
export const staleThroughout = (workload, pass) =>
  stalePods(workload)
    .filter(
      ({ pod, source, how }) =>
        pod.startedAt < pass.at &&
        source.valuesBetween(pass.at).every((data) => view(how, data) !== pod.saw[source.id]),
    )
    .map((stale) => ({ ...stale, values: stale.source.valuesBetween(pass.at) }));

/** The pods that would have stayed without a restart, as its pass could see them. */
export const podsBefore = (workload, { before, pass }) =>
  workload.pods.ever.filter((pod) => !(pod.deletedAt < pass.at) && hasTemplate(pod, before));

/** A pass cannot know what has happened since it read, so any value from its beginning on may be its reason. */
export function isNeeded(workload, restart) {
  return podsBefore(workload, restart).some(({ saw = {}, revision }) =>
    Object.entries(saw).some(([id, seen]) =>
      workload.namespace
        .source(id)
        .valuesBetween(restart.pass.at)
        .some((data) => view(revision.reads[id], data) !== seen),
    ),
  );
}

/** Required config was missing from the pass's beginning to its patch. */
export const isIntoMissingConfig = ({ reads, namespace }, restart) =>
  Object.entries(reads).some(([id, how]) =>
    namespace
      .source(id)
      .valuesBetween(restart.pass.at)
      .every((data) => !canStart(how, data)),
  );
