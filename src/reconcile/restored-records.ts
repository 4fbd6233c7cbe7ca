// Counts how often this process has put a workload's record back. Whoever strips a record takes any count in it along.
// This memory may be lost, which costs only a few more writes.
import type { ClusterApi } from '../cluster/api.ts';
import { MINUTE } from '../model/duration.ts';
import type { Verdict } from '../model/verdict.ts';
import { hasLatestRecord } from '../model/workload-record.ts';

const WINDOW = 30 * MINUTE;
const MOST_KEPT = 10_000;
const writes = new WeakMap<ClusterApi, readonly { uid: string; at: number }[]>();

const recent = (api: ClusterApi) => (writes.get(api) ?? []).filter(({ at }) => Date.now() - at < WINDOW);

/** By the workload's uid. Ask before listing the workloads: a record that the list then lacks has been removed. */
export function recordsRestored(api: ClusterApi): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { uid } of recent(api)) counts.set(uid, (counts.get(uid) ?? 0) + 1);
  return counts;
}

export function countRestored(api: ClusterApi, applied: readonly Verdict[]): void {
  const restored = applied.filter(({ workload, record }) => record && !hasLatestRecord(workload));
  const added = restored.map(({ workload }) => ({ uid: workload.uid, at: Date.now() }));
  if (added.length > 0) writes.set(api, [...recent(api), ...added].slice(-MOST_KEPT));
}
