import { setTimeout as sleep } from 'node:timers/promises';
import { formatDuration, MINUTE } from '../model/duration.ts';
import { messageOf } from '../model/parsed.ts';

export interface UntilOptions {
  timeout?: number;
  interval?: number;
  signal?: AbortSignal;
}

/** Polls until the result is truthy. An error counts as "not yet", and the last one is reported on a timeout. */
export async function until<T>(
  what: string,
  ask: () => T | Promise<T>,
  { timeout = 2 * MINUTE, interval = 100, signal }: UntilOptions = {},
): Promise<NonNullable<T>> {
  const deadline = Date.now() + timeout;
  for (;;) {
    signal?.throwIfAborted();
    let cause: unknown;
    try {
      const answer = await ask();
      if (answer) return answer;
    } catch (error) {
      cause = error;
    }
    if (Date.now() > deadline) {
      const why = cause === undefined ? '' : `: ${messageOf(cause)}`;
      throw new Error(`waited ${formatDuration(timeout)} in vain for ${what}${why}`, { cause });
    }
    await sleep(interval);
  }
}

/** As `Promise.all`, but a failure waits for the others, so that nothing is still starting while we clean up. */
export async function allFinished<T>(promises: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(promises);
  return Promise.all(promises);
}
