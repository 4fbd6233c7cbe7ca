// What EventBridge's schedule does for the stack, for a process that keeps running.
import { setTimeout as sleep } from 'node:timers/promises';
import { MINUTE, SECOND } from '../model/duration.ts';
import { NOTICE_VERSION, type FleetNotice } from '../model/notice.ts';

/**
 * Ticks each minute as on AWS, unless a cluster wants its sweeps sooner, until `signal` aborts. It asks for the
 * clusters' `sweepEvery` each second.
 */
export async function runTicks(
  intervals: () => number[] | Promise<number[]>,
  send: (notice: FleetNotice) => Promise<void>,
  signal: AbortSignal,
): Promise<void> {
  let last = Date.now();
  while (!signal.aborted) {
    await sleep(SECOND - (Date.now() % SECOND), undefined, { signal }).catch(() => undefined);
    const seconds = Math.floor(Math.min(MINUTE, ...(await intervals())) / SECOND);
    // Ticks fall on whole multiples of their interval, so that they leave no gap and no overlap.
    const at = Math.floor(Date.now() / (seconds * SECOND)) * seconds * SECOND;
    if (at <= last || signal.aborted) continue;
    last = at;
    await send({ version: NOTICE_VERSION, scope: 'fleet', tick: { at: new Date(at).toISOString(), seconds } });
  }
}
