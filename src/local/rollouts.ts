// The rollout status of a Deployment, StatefulSet or DaemonSet according to Kubernetes, for checking Reroll against.
import * as z from 'zod';
import type { ClusterApi } from '../cluster/api.ts';
import { list } from '../cluster/list.ts';
import { pathOf } from '../cluster/paths.ts';
import { KINDS } from '../model/kinds.ts';
import { until } from './until.ts';

export interface WorkloadRef {
  kind: 'Deployment' | 'StatefulSet' | 'DaemonSet';
  namespace: string;
  name: string;
}

const count = z.number().default(0);
const workloadSchema = z.object({
  metadata: z.object({ uid: z.string(), generation: z.number() }),
  spec: z.object({ replicas: count }),
  status: z.object({
    observedGeneration: count,
    replicas: count,
    updatedReplicas: count,
    readyReplicas: count,
    desiredNumberScheduled: count,
    updatedNumberScheduled: count,
    numberReady: count,
  }),
});
const revisionSchema = z.object({
  metadata: z.object({
    annotations: z.record(z.string(), z.string()).default({}),
    ownerReferences: z.array(z.object({ uid: z.string() })).default([]),
  }),
  revision: z.number().optional(),
});

/** Undefined until its controller has seen its latest change. */
async function observed(api: ClusterApi, { kind, namespace, name }: WorkloadRef) {
  const workload = workloadSchema.parse(await api.request({ path: pathOf(KINDS[kind], namespace, name) }));
  return workload.status.observedGeneration === workload.metadata.generation ? workload : undefined;
}

export async function isRolledOut(api: ClusterApi, ref: WorkloadRef): Promise<boolean> {
  const workload = await observed(api, ref);
  if (workload === undefined) return false;
  const { spec, status } = workload;
  const counts =
    ref.kind === 'DaemonSet'
      ? [status.desiredNumberScheduled, status.updatedNumberScheduled, status.numberReady]
      : [spec.replicas, status.replicas, status.updatedReplicas, status.readyReplicas];
  return new Set(counts).size === 1;
}

/** Rollouts since its creation, by the highest revision, so that a return to an old template counts too. */
export async function countRollouts(api: ClusterApi, ref: WorkloadRef): Promise<number> {
  const { uid } = (await until(`the controller of ${ref.name}`, () => observed(api, ref))).metadata;
  const resource = ref.kind === 'Deployment' ? 'replicasets' : 'controllerrevisions';
  const numbers = await list(api, { path: pathOf({ ...KINDS[ref.kind], resource }, ref.namespace) }, (item) => {
    const { metadata, revision } = revisionSchema.parse(item);
    if (!metadata.ownerReferences.some((owner) => owner.uid === uid)) return undefined;
    return revision ?? Number(metadata.annotations['deployment.kubernetes.io/revision']);
  });
  return Math.max(1, ...numbers) - 1;
}
