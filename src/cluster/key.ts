import { hash, randomBytes } from 'node:crypto';
import type { V1Secret } from '@kubernetes/client-node';
import { SOURCES } from '../model/kinds.ts';
import { KEY_SECRET, SYSTEM_NAMESPACE } from '../model/names.ts';
import type { FingerprintKey } from '../model/snapshot.ts';
import { toSource } from '../model/source.ts';
import type { ClusterApi } from './api.ts';
import { EmptyKeyError, hasStatus, unlessMissing } from './errors.ts';
import { pathOf } from './paths.ts';

export const keyFrom = (secret: Buffer, createdAt: number): FingerprintKey => ({
  id: hash('sha256', secret).slice(0, 8),
  secret,
  createdAt,
});

export async function readKey(api: ClusterApi, signal?: AbortSignal): Promise<FingerprintKey | undefined> {
  const item = await unlessMissing(api.request({ path: pathOf(SOURCES.secret, SYSTEM_NAMESPACE, KEY_SECRET), signal }));
  if (item === undefined) return undefined;
  const { data, createdAt, managedAt } = toSource('secret', item);
  const secret = data.get('key');
  if (secret?.length) return keyFrom(secret, managedAt ?? createdAt);
  throw new EmptyKeyError(
    `secret/${KEY_SECRET} in ${SYSTEM_NAMESPACE} has no "key": delete it, and Reroll makes a new one`,
  );
}

/** The key is made in the cluster, so that it is never in Git and outlives the stack. */
export async function ensureKey(api: ClusterApi, signal?: AbortSignal): Promise<FingerprintKey> {
  const found = await readKey(api, signal);
  if (found) return found;
  const secret = randomBytes(32);
  const body: V1Secret = { metadata: { name: KEY_SECRET }, type: 'Opaque', data: { key: secret.toString('base64') } };
  try {
    await api.request({ method: 'POST', path: pathOf(SOURCES.secret, SYSTEM_NAMESPACE), body, discard: true, signal });
    return keyFrom(secret, api.now());
  } catch (error) {
    const theirs = hasStatus(error, 409) ? await readKey(api, signal) : undefined;
    if (!theirs) throw error;
    return theirs;
  }
}
