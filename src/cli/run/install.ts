import type { ClusterApi } from '../../cluster/api.ts';
import { hasStatus } from '../../cluster/errors.ts';
import { readHeartbeat } from '../../cluster/heartbeat.ts';
import { ensureKey } from '../../cluster/key.ts';
import { getNamespace } from '../../cluster/namespaces.ts';
import { collectionPath, manifest } from '../../install/manifest.ts';
import { SYSTEM_NAMESPACE } from '../../model/names.ts';

async function ensureNamespace(api: ClusterApi, signal: AbortSignal): Promise<boolean> {
  const found = await getNamespace(api, SYSTEM_NAMESPACE, signal);
  if (found?.terminating) throw new Error(`namespace/${SYSTEM_NAMESPACE} is being deleted: try again when it is gone`);
  if (found) return false;
  // With Reroll's label, so that a later `disconnect` removes it.
  const body = manifest('Namespace', { name: SYSTEM_NAMESPACE });
  return api.request({ method: 'POST', path: collectionPath(body), body, discard: true, signal }).then(
    () => true,
    // Another `run` has just created it.
    (error: unknown) => (hasStatus(error, 409) ? false : Promise.reject(error)),
  );
}

/**
 * Creates `reroll-system` and the key, unless they exist. There is no registry to keep `connectedAt`, so the first
 * sweep stands in: the Namespace may have been applied long before anything ran.
 */
export async function install(api: ClusterApi, signal: AbortSignal) {
  const createdNamespace = await ensureNamespace(api, signal);
  await ensureKey(api, signal);
  const heartbeat = await readHeartbeat(api, signal);
  return { createdNamespace, connectedAt: heartbeat ? Math.min(heartbeat.firstAt, heartbeat.sweptAt) : api.now() };
}
