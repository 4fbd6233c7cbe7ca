// Reroll's own ConfigMaps in `reroll-system`.
import type { V1ConfigMap } from '@kubernetes/client-node';
import * as z from 'zod';
import { SOURCES } from '../model/kinds.ts';
import { SYSTEM_NAMESPACE } from '../model/names.ts';
import { MERGE_PATCH, type ClusterApi } from './api.ts';
import { hasStatus, unlessMissing } from './errors.ts';
import { pathOf } from './paths.ts';

const VERSION = '1';

/** A merge patch has null for a key to remove, which the model does not allow. */
type StatePatch = Omit<V1ConfigMap, 'data'> & { data: Record<string, string | null> };

/** An invalid ConfigMap counts as missing, and the next write mends it. */
export async function readState<T>(api: ClusterApi, name: string, schema: z.ZodType<T>, signal?: AbortSignal) {
  const path = pathOf(SOURCES.configmap, SYSTEM_NAMESPACE, name);
  return schema.safeParse(await unlessMissing(api.request({ path, signal }))).data;
}

const keysSchema = z.object({ data: z.record(z.string(), z.string()) });

export const readKeys = async (api: ClusterApi, name: string, signal?: AbortSignal): Promise<Record<string, string>> =>
  (await readState(api, name, keysSchema, signal))?.data ?? {};

/** Sets these keys and keeps the others. Null removes a key. */
export async function writeState(
  api: ClusterApi,
  name: string,
  fields: Record<string, string | null>,
  signal?: AbortSignal,
): Promise<void> {
  const body: StatePatch = { metadata: { name }, data: { version: VERSION, ...fields } };
  const request = { body, discard: true, signal };
  const path = pathOf(SOURCES.configmap, SYSTEM_NAMESPACE, name);
  const patch = () => api.request({ ...request, method: 'PATCH', path, contentType: MERGE_PATCH });
  const create = () => api.request({ ...request, method: 'POST', path: pathOf(SOURCES.configmap, SYSTEM_NAMESPACE) });
  await patch()
    .catch((error: unknown) => (hasStatus(error, 404) ? create() : Promise.reject(error)))
    // Another invocation has just created it.
    .catch((error: unknown) => (hasStatus(error, 409) ? patch() : Promise.reject(error)));
}
