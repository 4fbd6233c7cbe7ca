// `maxConcurrentRollouts`: a restart needs one of the cluster's slots.
import { REQUEST_TIMEOUT } from '../../model/limits.ts';
import type { Slot, Snapshot } from '../../model/snapshot.ts';
import { hasLatestRecord, ownRecord } from '../../model/workload-record.ts';
import { restartsInPlace, type Workload } from '../../model/workload.ts';
import { slotsOf } from '../reads.ts';
import { desiredPods, rolloutStatus, whyItCannotRoll } from '../rollout/rollout-status.ts';

/** Judged by its holder's state. No Lease is ever given back, so a function that dies cannot leak one. */
function isFree({ holder, takenAt }: Slot, now: number): boolean {
  // Its holder's patch may still be on its way.
  if (takenAt !== undefined && now - takenAt <= REQUEST_TIMEOUT) return false;
  if (!holder || desiredPods(holder) === 0) return true;
  const { rollout, reason } = ownRecord(holder) ?? {};
  if ((hasLatestRecord(holder) && !rollout) || rollout?.slotReleased) return true;
  // It must not stop others if it was failing anyway, or if its fix waits for them to go first.
  if (rollout?.failed && (rollout.baseline === 'unhealthy' || reason === 'after')) return true;
  // Only the holder's own pass reads its pods.
  if (rollout?.evict || rollout?.gated || (rollout && restartsInPlace(holder))) return false;
  return whyItCannotRoll(holder) !== undefined || rolloutStatus(holder) === 'done';
}

export type SlotAllocator = (workload: Workload) => { slot: Slot } | { holders: readonly Workload[] };

/** Gives each slot out once. A workload that restarts again keeps the one it has. */
export function slotAllocator(snapshot: Snapshot, now: number): SlotAllocator {
  const taken = new Map<Slot, Workload>();
  return (workload) => {
    const slots = slotsOf(snapshot);
    const left = slots.filter((slot) => !taken.has(slot));
    const slot = left.find(({ holderUid }) => holderUid === workload.uid) ?? left.find((one) => isFree(one, now));
    if (!slot) return { holders: slots.flatMap((one) => taken.get(one) ?? one.holder ?? []) };
    taken.set(slot, workload);
    return { slot };
  };
}
