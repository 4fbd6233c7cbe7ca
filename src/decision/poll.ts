import { hash } from 'node:crypto';
import { SECOND } from '../model/duration.ts';
import { MAX_DELAY } from '../model/limits.ts';

export const SHORTEST_POLL = 5 * SECOND;

/** Requeues after a quarter of the time waited. A `seed` adds jitter, so that waiters for one thing spread out. */
export function pollAt(since: number, now: number, seed?: string): number {
  const jitter = seed === undefined ? 1 : 0.5 + hash('sha256', `${seed}/${now}`, 'buffer').readUInt8() / 510;
  return now + Math.round(Math.min(Math.max(((now - since) / 4) * jitter, SHORTEST_POLL), MAX_DELAY));
}

/** For what nobody waits for: it requeues after as long again as it has waited. */
export const slowPollAt = (since: number, now: number): number => now + Math.max(now - since, SHORTEST_POLL);
