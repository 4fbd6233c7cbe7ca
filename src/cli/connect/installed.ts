import * as z from 'zod';
import type { ClusterApi } from '../../cluster/api.ts';
import { unlessMissing } from '../../cluster/errors.ts';
import { list } from '../../cluster/list.ts';
import { pathOf } from '../../cluster/paths.ts';
import { INSTALLED, INSTALLED_KINDS, objectPath, PART_OF, type ObjectRef } from '../../install/manifest.ts';
import { CLUSTER_ID, isInstalledName } from '../../install/objects.ts';
import { SYSTEM_NAMESPACE } from '../../model/names.ts';
import { quote } from '../../model/parsed.ts';

const strings = z.record(z.string(), z.string());

const objectSchema = z.looseObject({
  metadata: z.object({
    name: z.string(),
    namespace: z.string().optional(),
    labels: strings.default({}),
    annotations: strings.default({}),
    deletionTimestamp: z.string().optional(),
  }),
});

/** An object as read from the cluster. */
export type Live = z.output<typeof objectSchema> & ObjectRef;

export const isOurs = ({ metadata }: Live): boolean => metadata.labels[PART_OF.key] === PART_OF.value;

export const describe = ({ kind, metadata: { name, namespace } }: ObjectRef): string =>
  `${kind.toLowerCase()}/${name}${namespace === undefined ? '' : ` in ${namespace}`}`;

export async function read(api: ClusterApi, ref: ObjectRef): Promise<Live | undefined> {
  const found = await unlessMissing(api.request({ path: objectPath(ref) }));
  return found === undefined ? undefined : { ...objectSchema.parse(found), kind: ref.kind };
}

export const remove = (api: ClusterApi, ref: ObjectRef): Promise<unknown> =>
  unlessMissing(api.request({ method: 'DELETE', path: objectPath(ref), discard: true }));

/** The objects that any earlier `connect` installed, whatever its settings were, in order of creation. */
export async function findInstalled(api: ClusterApi): Promise<Live[]> {
  const labelSelector = `${PART_OF.key}=${PART_OF.value}`;
  const found = INSTALLED_KINDS.map(async (kind) => {
    const path = pathOf(INSTALLED[kind], kind === 'Secret' || kind === 'ServiceAccount' ? SYSTEM_NAMESPACE : undefined);
    const all = await unlessMissing(
      list(api, { path, labelSelector }, (item) => ({ ...objectSchema.parse(item), kind })),
    );
    if (all === undefined) throw new Error(`the cluster has no ${kind} API: Reroll needs Kubernetes 1.30 or later`);
    return all.filter(isInstalledName);
  });
  return (await Promise.all(found)).flat();
}

/** The usual cause is a kubeconfig that points to another cluster than the one meant. */
export function refuseOtherCluster(installed: Live[], id: string): void {
  const other = installed
    .filter(({ metadata }) => metadata.deletionTimestamp === undefined)
    .map(({ metadata }) => metadata.annotations[CLUSTER_ID] ?? id)
    .find((name) => name !== id);
  if (other !== undefined) {
    throw new Error(`the kubeconfig's cluster is connected as ${quote(other)}, not as ${id}: check --context`);
  }
}
