import type { Fleet } from '../fleet/fleet.ts';
import type { Queue } from '../queue/queue.ts';
import type { Log } from '../report/log.ts';
import type { Metrics } from '../report/metrics.ts';

/** What one invocation works with. */
export interface Context {
  fleet: Fleet;
  queue: Queue;
  log: Log;
  metrics: Metrics;
  /** True once no more work may begin. */
  isLate: () => boolean;
  /** Ends the work that has begun, in time for the function to answer. */
  signal: AbortSignal;
}

/** How the work for some messages has ended. */
export type Result =
  | { is: 'done' }
  /** Nothing went wrong, but there is more to do. */
  | { is: 'unfinished'; delay: number }
  | { is: 'failed'; error: unknown }
  /** All is done but for a write that was refused. */
  | { is: 'refused'; reason: string }
  /** No retry could help. */
  | { is: 'undeliverable'; reason: string };
