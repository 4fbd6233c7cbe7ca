// The cases of docs/limits.md in which a restart may be needless. Each is asked about one source of the workload.
import { second } from './clock.ts';
import { canStart, view } from './cluster/template.ts';
import { hasTemplate } from './oracle.ts';
import { changes, isAmidChanges, removedKeys } from './past.ts';

function factsOf(workload, restart, id) {
  const [source, how] = [workload.namespace.source(id), workload.reads[id]];
  const previous = workload.restarts.at(-2);
  /** What happened before the previous restart cannot be the cause of this one. */
  const since = previous?.pass.at ?? 0;
  const pods = workload.pods.ever.filter((pod) => hasTemplate(pod, restart.before) && !(pod.deletedAt < since));
  const writes = source.writes.filter(({ at }) => at >= since);
  const templateAt = workload.writes.findLast(({ rolls, at }) => rolls && at < restart.at);
  return { workload, source, how, pods, writes, templateSince: templateAt.pass?.at ?? templateAt.at };
}

const somePodAndWrite = (test) => (facts) =>
  facts.pods.some((pod) => facts.writes.some((write) => test(facts, pod, write)));

const CASES = {
  'A change while a pod starts': somePodAndWrite(({ how }, { createdAt, startedAt = Infinity }, write) => {
    const matters = changes(how)(write) || !canStart(how, write.before);
    return matters && write.at >= createdAt && second(write.at) <= second(startedAt);
  }),

  'A value that returns': ({ how, source, writes, pods }) =>
    writes.some(
      (write) =>
        changes(how)(write) &&
        view(how, write.before) === view(how, source.data) &&
        pods.some(({ startedAt, deletedAt }) => startedAt <= write.at && !(deletedAt < write.at)),
    ),

  'A change that new pods have anyway': ({ how, writes, templateSince }) =>
    writes.some((write) => changes(how)(write) && write.at >= templateSince),

  'A removal before a release': ({ workload, source, writes }) =>
    writes.some((write) => removedKeys(write).length > 0 && isAmidChanges(workload, source, write)),

  'An idle write next to a release or opt-in': somePodAndWrite(
    ({ workload, source, how }, pod, write) =>
      !changes(how)(write) && second(write.at) > second(pod.createdAt) && isAmidChanges(workload, source, write),
  ),
};

export const MAY_RESTART = Object.keys(CASES);

/** The case that explains a needless restart, if any does. */
export function whyRestarted(workload, restart) {
  const facts = Object.keys(workload.reads).map((id) => factsOf(workload, restart, id));
  return MAY_RESTART.find((name) => facts.some(CASES[name]));
}
