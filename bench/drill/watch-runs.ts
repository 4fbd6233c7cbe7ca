// Starts the runs of watch, in place of the schedule, so that the drill can leave a gap between two.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Stack } from '../../src/local/stack.ts';
import { SECOND } from '../../src/model/duration.ts';
import { isBusy, killBusy } from './faults.ts';

/** A run then watches for 5 s, so that a short drill has many handovers and checkpoints. */
export const WATCH_TIMEOUT = 10 * SECOND;
export const PERIOD = 4 * SECOND;
const GAP = SECOND;

export function openWatchRuns(stack: Stack, onHandover: () => void) {
  const running = new Set<Promise<unknown>>();
  let timer: NodeJS.Timeout | undefined;

  function next(): void {
    if (isBusy(stack, 'watch')) onHandover();
    // A run that fails says so in its log, and the next one takes over.
    const run = stack.functions.invoke('watch', {}).catch(() => undefined);
    running.add(run);
    void run.then(() => running.delete(run));
    timer = setTimeout(next, PERIOD).unref();
  }

  function cancel(): void {
    clearTimeout(timer);
    timer = undefined;
  }

  return {
    /** Does nothing if they have been started. */
    start: (): void => (timer ? undefined : next()),
    /** Starts no more, and resolves when the last has ended. */
    async stop(this: void): Promise<void> {
      cancel();
      await Promise.all(running);
    },
    /** Kills the runs, and starts the next after `meanwhile` and a gap. */
    async kill(meanwhile?: () => Promise<void>): Promise<void> {
      cancel();
      await killBusy(stack, 'watch');
      await sleep(GAP);
      await meanwhile?.();
      next();
    },
  };
}
