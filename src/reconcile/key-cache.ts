import type { ClusterApi } from '../cluster/api.ts';
import { ensureKey } from '../cluster/key.ts';
import { ownRecord } from '../model/workload-record.ts';
import { MINUTE } from '../model/duration.ts';
import type { FingerprintKey } from '../model/snapshot.ts';
import type { Workload } from '../model/workload.ts';

const LIFE = 5 * MINUTE;
const keys = new WeakMap<ClusterApi, { key: FingerprintKey; readAt: number }>();

/** A record under another key may mean that ours has been replaced, so then it is read again. */
export async function keyFor(
  api: ClusterApi,
  workloads: readonly Workload[],
  signal: AbortSignal,
): Promise<FingerprintKey> {
  const kept = keys.get(api);
  const fits = (id: string) =>
    workloads.every(
      (workload) => (ownRecord(workload)?.key ?? id) === id || ownRecord(workload)?.reason === 'unmanaged',
    );
  if (kept && Date.now() - kept.readAt < LIFE && fits(kept.key.id)) return kept.key;
  const key = await ensureKey(api, signal);
  keys.set(api, { key, readAt: Date.now() });
  return key;
}
