// Requests a pass for each workload, and polls until all are current, one cannot become so, or the time is up.
import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import type { ClusterApi } from '../../cluster/api.ts';
import { ApiError, hasStatus, UnreachableError } from '../../cluster/errors.ts';
import { isHealthy, outcomeOf, type Outcome } from '../../decision/queries.ts';
import { SECOND } from '../../model/duration.ts';
import { REQUESTED_AT } from '../../model/names.ts';
import { hasNewerRecord } from '../../model/workload-record.ts';
import type { Workload } from '../../model/workload.ts';
import { readRefusalEvents } from '../inspect/refusals.ts';
import { readAgain, readPods } from './read.ts';
import { sendRequest, stateOfRequest, type Request } from './request.ts';

const POLL = SECOND / 2;
const REQUESTS_AT_ONCE = 10;
/** Events have no watch cache, so each list of them goes to etcd. */
const POLLS_PER_EVENTS = 6;
const POLLS_PER_PODS = 2;
/** A sync may remove a request once or twice. An operator that does so each time would make a loop. */
const MOST_LOST = 3;

export type Progress =
  | Outcome
  /** No pass has answered yet. */
  | { state: 'requested' }
  | { state: 'deleted' | 'newer-record' }
  | { state: 'refused'; message: string };

export interface Followed {
  workload: Workload;
  progress: Progress;
  request?: Request | undefined;
  isAnswered?: boolean;
  lost?: number;
  /** Its pods at the last request, for a rollout whose end only a pass can tell. */
  pods?: string;
}

export const isUnderWay = ({ progress: { state } }: Followed): boolean =>
  state === 'requested' || state === 'waiting' || state === 'rolling';

export const hasFailed = (one: Followed): boolean => !isUnderWay(one) && one.progress.state !== 'current';

async function request(api: ClusterApi, one: Followed): Promise<void> {
  try {
    one.request = await sendRequest(api, one.workload);
  } catch (error) {
    // The next poll finds that it has gone.
    if (hasStatus(error, 404)) return;
    if (!hasStatus(error, 400, 403, 422)) throw error;
    one.progress = { state: 'refused', message: `your request for a pass was refused: ${error.detail}` };
  }
}

function update(one: Followed, workload: Workload | undefined): void {
  if (!workload || hasNewerRecord(workload)) {
    one.progress = { state: workload ? 'newer-record' : 'deleted' };
    return;
  }
  if (workload.uid !== one.workload.uid) one.isAnswered = false;
  one.workload = workload;
  const state = one.request && stateOfRequest(one.request, workload);
  one.isAnswered ||= state === 'answered';
  one.progress = one.isAnswered ? outcomeOf(workload) : { state: 'requested' };
  if (state !== 'lost' || one.isAnswered) return;
  one.request = undefined;
  one.lost = (one.lost ?? 0) + 1;
  if (one.lost <= MOST_LOST) return;
  const remover = workload.owner ? `${workload.owner.kind}/${workload.owner.name}, which owns it,` : 'something';
  one.progress = {
    state: 'refused',
    message: `${remover} keeps removing ${REQUESTED_AT}: have it keep that annotation`,
  };
}

/** Reroll's own polls grow far apart, so a rollout that may just have ended gets another request. */
async function askAgain(api: ClusterApi, all: readonly Followed[]): Promise<void> {
  const healthy = all.filter(
    ({ progress, workload }) => progress.state === 'rolling' && progress.needsPass && isHealthy(workload),
  );
  const podsOf = await readPods(
    api,
    healthy.map(({ workload }) => workload),
  );
  for (const one of healthy) {
    const { observedGeneration: _, conditions: __, ...counts } = one.workload.status;
    const pods = JSON.stringify([counts, podsOf.get(one.workload.uid)]);
    if (pods !== one.pods) Object.assign(one, { pods, request: undefined });
  }
}

/** A control plane that is being upgraded must not fail a pipeline. */
const isPassing = (error: unknown): error is Error =>
  error instanceof UnreachableError || (error instanceof ApiError && (error.status === 429 || error.status >= 500));

export interface Ended {
  all: readonly Followed[];
  mayReadEvents: boolean;
  /** If the last poll failed. */
  error: Error | undefined;
}

export async function follow(
  api: ClusterApi,
  namespace: string,
  workloads: readonly Workload[],
  deadline: number,
  onProgress: (all: readonly Followed[]) => void,
): Promise<Ended> {
  const all = workloads.map((workload): Followed => ({ workload, progress: { state: 'requested' } }));
  // If the record is refused too, only an Event answers the request.
  const earlier = await readRefusalEvents(api, namespace);
  const known = new Set(earlier === 'forbidden' ? [] : earlier.map(({ metadata }) => metadata.uid));

  async function poll(count: number): Promise<void> {
    const open = all.filter(isUnderWay);
    await pMap(
      open.filter((one) => !one.request),
      (one) => request(api, one),
      { concurrency: REQUESTS_AT_ONCE },
    );
    if (all.some(hasFailed)) return;
    await sleep(Math.max(0, Math.min(POLL, deadline - Date.now())));
    const [now, events] = await Promise.all([
      readAgain(
        api,
        open.map(({ workload }) => workload),
      ),
      earlier !== 'forbidden' && count % POLLS_PER_EVENTS === 0 ? readRefusalEvents(api, namespace) : [],
    ]);
    const fresh = events === 'forbidden' ? [] : events.filter(({ metadata }) => !known.has(metadata.uid));
    for (const one of open) {
      update(one, now.get(one.workload.id));
      const event = fresh.find(({ involvedObject }) => involvedObject.uid === one.workload.uid);
      if (event && isUnderWay(one)) one.progress = { state: 'refused', message: event.message };
    }
    if (count % POLLS_PER_PODS === 0) await askAgain(api, open);
  }

  for (let count = 1; ; count++) {
    onProgress(all);
    const error = await poll(count).then(
      () => undefined,
      (thrown: unknown) => (isPassing(thrown) ? sleep(POLL, thrown) : Promise.reject(thrown)),
    );
    if (all.some(hasFailed) || !all.some(isUnderWay) || Date.now() >= deadline)
      return { all, mayReadEvents: earlier !== 'forbidden', error };
  }
}
