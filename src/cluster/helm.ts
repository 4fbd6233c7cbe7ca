import { toHelmRevision, type HelmRelease } from '../model/helm.ts';
import { SOURCES } from '../model/kinds.ts';
import type { HelmHistory } from '../model/snapshot.ts';
import type { ClusterApi } from './api.ts';
import { ApiError, hasStatus, UnreachableError } from './errors.ts';
import { list } from './list.ts';
import { pathOf } from './paths.ts';

/** Lists only metadata: the data of these Secrets holds all of a release's values. */
export async function readHelmHistory(
  api: ClusterApi,
  { namespace, name }: HelmRelease,
  signal?: AbortSignal,
): Promise<HelmHistory> {
  const request = { path: pathOf(SOURCES.secret, namespace), labelSelector: `owner=helm,name=${name}`, signal };
  try {
    const revisions = await list(api, { ...request, metadataOnly: true }, toHelmRevision);
    return revisions.sort((a, b) => a.number - b.number);
  } catch (error) {
    if (hasStatus(error, 403)) return 'forbidden';
    // One Secret that cannot be decrypted fails or stalls every list, and must not stop the namespace's passes.
    if (error instanceof ApiError || (error instanceof UnreachableError && !signal?.aborted)) return 'unavailable';
    throw error;
  }
}
