import { toHelmRevision, type HelmRelease } from '../model/helm.ts';
import { SOURCES } from '../model/kinds.ts';
import type { HelmHistory } from '../model/snapshot.ts';
import type { ClusterApi } from './api.ts';
import { ApiError } from './errors.ts';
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
    // One Secret that cannot be decrypted fails every list, and must not stop the namespace's passes.
    if (!(error instanceof ApiError)) throw error;
    return error.status === 403 ? 'forbidden' : 'unavailable';
  }
}
