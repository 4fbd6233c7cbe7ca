// Remembers whose record this process has had refused. Such a record cannot note that a requeue is on its way, so each
// pass would start a chain of requeues of its own, for ever. This memory may be lost, which costs one more requeue.
import type { ClusterApi } from '../cluster/api.ts';
import { seqOf } from '../model/refusal.ts';
import type { Verdict } from '../model/verdict.ts';
import type { Workload } from '../model/workload.ts';

const MOST_KEPT = 10_000;
const refused = new WeakMap<ClusterApi, Set<string>>();

/** A record that goes through gives another key. */
const keyOf = (workload: Workload): string => `${workload.uid}/${seqOf(workload)}`;

export function rememberRefused(api: ClusterApi, workload: Workload): void {
  const keys = refused.get(api);
  refused.set(api, (keys && keys.size < MOST_KEPT ? keys : new Set<string>()).add(keyOf(workload)));
}

export const wasRefused = (api: ClusterApi, workload: Workload): boolean =>
  refused.get(api)?.has(keyOf(workload)) ?? false;

/** Its record is tried first. If that goes through, the next round asks for the requeue. */
export function withoutRequeue(api: ClusterApi, verdict: Verdict): Verdict {
  const { workload, action, requeueAt, record, refreshed } = verdict;
  if (action || requeueAt === undefined || !wasRefused(api, workload)) return verdict;
  return { ...verdict, requeueAt: undefined, record: record ?? refreshed };
}
