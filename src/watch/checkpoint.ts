// Where a cluster's watches go on in the next run. It shares a ConfigMap with the feed's lag.
import * as z from 'zod';
import type { ClusterApi } from '../cluster/api.ts';
import { getNamespace } from '../cluster/namespaces.ts';
import { readKeys, writeState } from '../cluster/state.ts';
import type { Cluster } from '../fleet/registry.ts';
import { digest } from '../model/json.ts';
import { FEED_STATUS, SYSTEM_NAMESPACE } from '../model/names.ts';
import { parseJson } from '../model/parsed.ts';

const VERSION = 1;

const checkpointSchema = z.object({
  version: z.literal(VERSION),
  /** As `scopeOf` gives it. */
  scope: z.string(),
  /** By watch. The queue has the notices of all writes up to these. */
  resourceVersions: z.record(z.string(), z.string().min(1)),
});

const keyOf = ({ id }: Cluster): string => `watch.${id}`;

/**
 * A checkpoint holds only where it was made: restored into another cluster, its versions mean nothing there. And
 * under other settings, it may have passed writes that now matter.
 */
export async function scopeOf(api: ClusterApi, { settings }: Cluster, signal: AbortSignal): Promise<string> {
  const { namespaces, ignoreNamespaces, sharedNamespaces, ignoreSources } = settings;
  const system = await getNamespace(api, SYSTEM_NAMESPACE, signal);
  return digest(JSON.stringify([system?.uid, namespaces, ignoreNamespaces, sharedNamespaces, ignoreSources]));
}

/** Empty if there is none, or it is invalid or of another scope. */
export async function readCheckpoint(
  api: ClusterApi,
  cluster: Cluster,
  scope: string,
  signal: AbortSignal,
): Promise<Map<string, string>> {
  const json = parseJson((await readKeys(api, FEED_STATUS, signal))[keyOf(cluster)] ?? '');
  const checkpoint = json.ok ? checkpointSchema.safeParse(json.value).data : undefined;
  return new Map(checkpoint?.scope === scope ? Object.entries(checkpoint.resourceVersions) : []);
}

/** Runs that overlap need no lock: an older checkpoint over a newer one only replays some events. */
export function writeCheckpoint(
  api: ClusterApi,
  cluster: Cluster,
  scope: string,
  versions: ReadonlyMap<string, string>,
  signal: AbortSignal,
): Promise<void> {
  const checkpoint: z.input<typeof checkpointSchema> = {
    version: VERSION,
    scope,
    resourceVersions: Object.fromEntries(versions),
  };
  return writeState(api, FEED_STATUS, { [keyOf(cluster)]: JSON.stringify(checkpoint) }, signal);
}
