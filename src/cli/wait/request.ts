// Asks for a pass, as `flux reconcile` does, and tells when one has come.
import { randomBytes } from 'node:crypto';
import type { KubernetesObject } from '@kubernetes/client-node';
import { MERGE_PATCH, type ClusterApi } from '../../cluster/api.ts';
import { pathOf } from '../../cluster/paths.ts';
import { formatExactTime } from '../../model/duration.ts';
import { REQUEST_MANAGER, REQUESTED_AT } from '../../model/names.ts';
import { hasLatestRecord, ownRecord, requestOf } from '../../model/workload-record.ts';
import { toWorkload, type Workload } from '../../model/workload.ts';

export interface Request {
  uid: string;
  /** The record from before the request. */
  record: string | undefined;
}

export async function sendRequest(api: ClusterApi, workload: Workload): Promise<Request> {
  const { kind, namespace, name, uid, target } = workload;
  const value = `${formatExactTime(api.now())}/${randomBytes(4).toString('hex')}`;
  const patched = await api.request({
    method: 'PATCH',
    path: pathOf(kind, namespace, name),
    query: { fieldManager: REQUEST_MANAGER },
    body: { metadata: { annotations: { [REQUESTED_AT]: value } } } satisfies KubernetesObject,
    contentType: MERGE_PATCH,
  });
  // An Argo Rollout may keep its record on another object.
  const { record } = target.uid === uid ? toWorkload(kind, patched).target : target;
  return { uid, record };
}

/**
 * A pass reads the workload before its sources, so its answer covers every earlier write. The answer to a later request,
 * which another pipeline has put in place of ours, does too. A request is `lost` if a sync or an undo has removed it.
 */
export function stateOfRequest({ uid, record }: Request, workload: Workload): 'answered' | 'open' | 'lost' {
  const request = requestOf(workload);
  if (workload.uid !== uid || request === undefined) return 'lost';
  if (request !== ownRecord(workload)?.request) return 'open';
  return hasLatestRecord(workload) && workload.target.record !== record ? 'answered' : 'lost';
}
