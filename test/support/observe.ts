import { isDeepStrictEqual } from 'node:util';
import { configOf, podSpecSchema, SAW } from '../../src/local/nodes/pod-config.ts';
import { countRollouts, isRolledOut } from '../../src/local/rollouts.ts';
import { until } from '../../src/local/until.ts';
import { recordOf } from './objects.ts';

/** What Kubernetes and the simulated nodes say of workloads. None of it relies on Reroll's record but `record`. */
export function observe(admin, namespace) {
  const refOf = ({ kind, metadata }) => ({ kind, namespace, ...metadata });

  /** Its pods that are not terminating, found by the label `app` unless it has a selector. */
  async function pods(workload) {
    const labels = workload.spec?.selector?.matchLabels ?? { app: workload.metadata.name };
    const selector = Object.entries(labels).map((pair) => pair.join('='));
    return (await admin.list('v1', 'Pod', selector.join(','))).filter((pod) => !pod.metadata.deletionTimestamp);
  }

  const sawOf = (pod) => JSON.parse(pod.metadata.annotations?.[SAW] ?? 'null');

  /** The names of its pods that have not started, or started with other config than there is now. */
  async function stalePods(workload) {
    const [configmap, secret, live] = await Promise.all([
      admin.list('v1', 'ConfigMap'),
      admin.list('v1', 'Secret'),
      pods(workload),
    ]);
    const find = (kind, name) => ({ configmap, secret })[kind].find((source) => source.metadata.name === name);
    return live
      .filter((pod) => !isDeepStrictEqual(sawOf(pod), configOf(podSpecSchema.parse(pod.spec), find).saw))
      .map((pod) => pod.metadata.name);
  }

  const rolledOut = (workload) =>
    until(`${workload.metadata.name} to roll out`, () => isRolledOut(admin.api, refOf(workload)), {
      interval: 250,
    });

  return {
    pods,
    stalePods,
    rolledOut,
    /** For each of its pods, what the node noted: `{ 'configmap/app': { key: value } }`, or null before its start. */
    saw: async (workload) => (await pods(workload)).map(sawOf),
    record: async (workload) => recordOf(await admin.get(workload)),
    rollouts: (workload) => countRollouts(admin.api, refOf(workload)),
    /** Waits until each is rolled out, with pods that started from the current config. */
    async current(...workloads) {
      for (const workload of workloads.flat()) {
        const isCurrent = async () =>
          (await isRolledOut(admin.api, refOf(workload))) && (await stalePods(workload)).length === 0;
        await until(`the pods of ${workload.metadata.name} to be current`, isCurrent, { interval: 250 });
      }
    },
    /** Reroll's Events, oldest first: all, those of one object, or those with one reason. */
    async events(object, reason) {
      const isOurs = (event) => /reroll/.test(event.reportingComponent || (event.source?.component ?? ''));
      const isWanted = ({ involvedObject, ...event }) =>
        (!object || (involvedObject.kind === object.kind && involvedObject.name === object.metadata.name)) &&
        (!reason || event.reason === reason);
      const events = (await admin.list('v1', 'Event')).filter((event) => isOurs(event) && isWanted(event));
      return events.sort((a, b) => a.metadata.resourceVersion - b.metadata.resourceVersion);
    },
  };
}
