import type { V1Lease } from '@kubernetes/client-node';
import * as z from 'zod';
import type { Serialized } from '../model/json.ts';
import { kindsOf, LEASES, resourceName } from '../model/kinds.ts';
import { lenient, metadataSchema, timeSchema } from '../model/metadata.ts';
import { isNamespaceName, isObjectName, SYSTEM_NAMESPACE } from '../model/names.ts';
import { coversNamespace } from '../model/scope.ts';
import type { Settings } from '../model/settings.ts';
import type { Slot } from '../model/snapshot.ts';
import type { Workload } from '../model/workload.ts';
import type { ClusterApi } from './api.ts';
import { hasStatus } from './errors.ts';
import { list } from './list.ts';
import { pathOf } from './paths.ts';
import { getWorkload } from './workloads.ts';

const leaseSchema = z.object({
  metadata: metadataSchema,
  spec: z.object({ holderIdentity: lenient(z.string()), acquireTime: lenient(timeSchema) }).prefault({}),
});

const identityOf = ({ namespace, kind, name, uid }: Workload): string =>
  `v1/${namespace}/${resourceName(kind)}/${name}/${uid}`;

async function toSlot(
  api: ClusterApi,
  lease: z.output<typeof leaseSchema>,
  settings: Settings,
  signal?: AbortSignal,
): Promise<Slot> {
  const [, namespace = '', resource, name = '', holderUid] = (lease.spec.holderIdentity ?? '').split('/');
  const kind = kindsOf(settings).find((one) => resourceName(one) === resource);
  const reachable = kind && isNamespaceName(namespace) && isObjectName(name) && coversNamespace(settings, namespace);
  const holder = reachable ? await getWorkload(api, kind, namespace, name, signal) : undefined;
  return {
    name: lease.metadata.name,
    resourceVersion: lease.metadata.resourceVersion,
    takenAt: lease.spec.acquireTime,
    holderUid,
    holder: holder?.uid === holderUid ? holder : undefined,
  };
}

/** Leases first, then their holders: a holder renews its Lease before it restarts again, so a stale view loses. */
export async function readSlots(api: ClusterApi, settings: Settings, signal?: AbortSignal): Promise<Slot[]> {
  const leases = await list(api, { path: pathOf(LEASES, SYSTEM_NAMESPACE), signal }, (item) => leaseSchema.parse(item));
  const byName = new Map(leases.map((lease) => [lease.metadata.name, lease]));
  return Promise.all(
    Array.from({ length: settings.maxConcurrentRollouts ?? 0 }, async (_, index) => {
      const name = `reroll-slot-${index}`;
      const lease = byName.get(name);
      return lease ? toSlot(api, lease, settings, signal) : { name };
    }),
  );
}

/** False if somebody else has taken it since it was read. */
export async function takeSlot(
  api: ClusterApi,
  { name, resourceVersion }: Slot,
  workload: Workload,
  now: number,
  signal?: AbortSignal,
): Promise<boolean> {
  const acquireTime = new Date(now).toISOString().replace('Z', '000Z');
  const body: Serialized<V1Lease> = {
    metadata: { name, resourceVersion },
    spec: { holderIdentity: identityOf(workload), acquireTime },
  };
  const request =
    resourceVersion === undefined
      ? ({ method: 'POST', path: pathOf(LEASES, SYSTEM_NAMESPACE) } as const)
      : ({ method: 'PUT', path: pathOf(LEASES, SYSTEM_NAMESPACE, name) } as const);
  try {
    await api.request({ ...request, body, discard: true, signal });
    return true;
  } catch (error) {
    if (hasStatus(error, 409)) return false;
    throw error;
  }
}
