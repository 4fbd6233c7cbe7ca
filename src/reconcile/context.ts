import type { Fleet } from '../fleet/fleet.ts';
import type { Queue } from '../queue/queue.ts';
import type { Log } from '../report/log.ts';
import type { Metrics } from '../report/metrics.ts';

/** What one invocation works with. */
export interface Context {
  fleet: Pick<Fleet, 'registry' | 'api' | 'notifyUrl'>;
  queue: Pick<Queue, 'send' | 'deadLetter'>;
  /** Set where the queue ends with its process. A requeue that a record names may then be gone, or in another's queue. */
  queueIsInMemory?: boolean;
  /** Takes work that never rejects and that the batch need not wait for. A function has none: it freezes on return. */
  inBackground?: (work: Promise<unknown>) => void;
  log: Log;
  metrics: Metrics;
  /** True once no more work may begin. */
  isLate: () => boolean;
  /** Ends the work that has begun, in time for the function to answer. */
  signal: AbortSignal;
}

/** No new work starts in the last third of the time that is left. The last tenth is reserved for returning the result. */
export function deadlineOf(remaining: () => number): Pick<Context, 'isLate' | 'signal'> {
  const time = remaining();
  return { isLate: () => remaining() < time / 3, signal: AbortSignal.timeout(Math.floor(time * 0.9)) };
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
