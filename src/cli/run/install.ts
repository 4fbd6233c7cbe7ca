import type { ClusterApi } from '../../cluster/api.ts';
import { hasStatus } from '../../cluster/errors.ts';
import { ensureKey } from '../../cluster/key.ts';
import { getNamespace } from '../../cluster/namespaces.ts';
import { readKeys, writeState } from '../../cluster/state.ts';
import { collectionPath, manifest } from '../../install/manifest.ts';
import { formatExactTime } from '../../model/duration.ts';
import { digest } from '../../model/json.ts';
import { timeSchema } from '../../model/metadata.ts';
import { FEED_STATUS, SYSTEM_NAMESPACE } from '../../model/names.ts';
import type { Settings } from '../../model/settings.ts';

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
 * When `run` first started on these workloads. Older changes restart nothing, so neither does widening a trial. There is
 * no registry to keep this in, and `reroll-system` may have been applied long before anything ran.
 */
export async function connectedAtOf(api: ClusterApi, settings: Settings, signal: AbortSignal): Promise<number> {
  const { namespaces, ignoreNamespaces, namespaceSelector, kinds, customKinds, autoReloadAll } = settings;
  const scope = [namespaces, ignoreNamespaces, namespaceSelector, kinds, customKinds, autoReloadAll];
  const key = `run.${digest(JSON.stringify(scope))}`;
  const stored = timeSchema.safeParse((await readKeys(api, FEED_STATUS, signal))[key]).data;
  if (stored !== undefined) return stored;
  const now = api.now();
  await writeState(api, FEED_STATUS, { [key]: formatExactTime(now) }, signal);
  return now;
}

/** Creates `reroll-system` and the key, unless they exist. */
export async function install(api: ClusterApi, settings: Settings, signal: AbortSignal) {
  const createdNamespace = await ensureNamespace(api, signal);
  await ensureKey(api, signal);
  return { createdNamespace, connectedAt: await connectedAtOf(api, settings, signal) };
}
