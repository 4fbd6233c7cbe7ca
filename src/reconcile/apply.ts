import type { ClusterApi } from '../cluster/api.ts';
import { evictPod } from '../cluster/children.ts';
import { ApiError, hasStatus } from '../cluster/errors.ts';
import { pathOf } from '../cluster/paths.ts';
import { takeSlot } from '../cluster/slots.ts';
import { createJob, patchWorkload } from '../cluster/workloads.ts';
import { SECOND } from '../model/duration.ts';
import { REQUEST_TIMEOUT } from '../model/limits.ts';
import type { Verdict } from '../model/verdict.ts';

export type Applied =
  /** `more` is set where the next step follows at once. */
  | { ended: 'done'; more?: boolean }
  | { ended: 'gone' }
  /** What was read is out of date. */
  | { ended: 'outdated' }
  /** The API server, or an admission policy or webhook, will not have it. */
  | { ended: 'refused'; of: 'eviction' | 'restart' | 'record'; detail: string }
  | { ended: 'failed'; error: unknown };

async function evict(api: ClusterApi, { workload, action }: Verdict, signal: AbortSignal): Promise<string | undefined> {
  for (const pod of action?.type === 'evict' ? action.pods : []) {
    const refusal = await evictPod(api, workload.namespace, pod, signal);
    if (refusal !== undefined) return refusal;
  }
  return undefined;
}

/** A slot is safe from others only for one request's timeout, so the patch must land within that, or not at all. */
async function patchInSlot(
  api: ClusterApi,
  { workload, record, action }: Verdict,
  signal: AbortSignal,
): Promise<boolean> {
  if (!record || action?.type !== 'patch' || !action.slot) return false;
  const takenAt = api.now();
  if (!(await takeSlot(api, action.slot, workload, takenAt, signal))) return false;
  const left = takenAt + REQUEST_TIMEOUT - SECOND - api.now();
  if (left < SECOND) return false;
  await patchWorkload(api, workload, record, action.stamp, { signal, retry: false, query: { timeout: `${left}ms` } });
  return true;
}

async function attempt(api: ClusterApi, verdict: Verdict, signal: AbortSignal): Promise<Applied> {
  const { workload, record, action } = verdict;
  if (action?.type === 'patch' && action.slot)
    return { ended: (await patchInSlot(api, verdict, signal)) ? 'done' : 'outdated' };
  if (action?.type === 'job') await createJob(api, workload.namespace, action.job, signal);
  const refusal = await evict(api, verdict, signal);
  if (refusal !== undefined) return { ended: 'refused', of: 'eviction', detail: refusal };
  if (record) await patchWorkload(api, workload, record, action?.type === 'patch' ? action.stamp : [], { signal });
  const unblocked = action?.type === 'evict' && verdict.reason === 'eviction-refused';
  return { ended: 'done', more: unblocked || record?.run?.pending !== undefined };
}

/** An admission webhook that is down gives 500. A busy server or an expired token is nothing for the owner to act on. */
const isRefusal = (error: unknown): error is ApiError =>
  error instanceof ApiError && error.status <= 500 && !hasStatus(error, 401, 429);

/**
 * Carries out one verdict. A patch on a changed object may fail as invalid before it fails as a conflict, and a 500 may
 * be a passing fault of the server, so each is put down to a race once.
 */
export async function apply(
  api: ClusterApi,
  verdict: Verdict,
  raced: Set<string>,
  signal: AbortSignal,
): Promise<Applied> {
  try {
    return await attempt(api, verdict, signal);
  } catch (error) {
    const { uid, namespace, target } = verdict.workload;
    if (hasStatus(error, 404) && error.path === pathOf(target.kind, namespace, target.name)) return { ended: 'gone' };
    // A second conflict on the same version is no race, but a refusal that would go round for ever.
    const race = hasStatus(error, 409)
      ? `${uid}@${target.resourceVersion}`
      : hasStatus(error, 422, 500)
        ? uid
        : undefined;
    if (race !== undefined && !raced.has(race)) {
      raced.add(race);
      return { ended: 'outdated' };
    }
    if (!isRefusal(error)) return { ended: 'failed', error };
    const isRestart = verdict.action !== undefined && verdict.action.type !== 'evict';
    return { ended: 'refused', of: isRestart ? 'restart' : 'record', detail: error.detail };
  }
}
