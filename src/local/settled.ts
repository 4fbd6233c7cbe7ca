import { SECOND } from '../model/duration.ts';
import type { Notice } from '../model/notice.ts';
import type { Scope } from './queue.ts';
import { until, type UntilOptions } from './until.ts';

interface Watched {
  flush: (scope: Scope & { on?: string }) => Promise<void>;
  queue: { pending: () => Promise<{ notice: Notice | undefined; dueAt: number | undefined }[]> };
}

export interface SettledOptions extends Scope, UntilOptions {
  /** The id of the control plane. */
  on?: string;
  /** A delayed notice due later than this is not waited for. The default is just over the default quiet period. */
  horizon?: number;
}

function leadsTo({ cluster, namespace }: Scope, notice: Notice | undefined): boolean {
  if (notice === undefined) return cluster === undefined && namespace === undefined;
  if (notice.scope === 'fleet') return !notice.tick;
  if ((cluster ?? notice.cluster) !== notice.cluster) return false;
  return notice.scope === 'cluster' ? !notice.heartbeat : (namespace ?? notice.namespace) === notice.namespace;
}

/** Waits until Reroll has nothing more to do: every write has been through its feed, and its notices have been served. */
export async function settled(stack: Watched, { on, horizon = 5 * SECOND, ...options }: SettledOptions = {}) {
  const isServed = async () =>
    (await stack.queue.pending()).every(
      ({ notice, dueAt = 0 }) => !leadsTo(options, notice) || dueAt > Date.now() + horizon,
    );
  // Twice, since a pass can itself make a write that leads to a notice.
  for (let round = 0; round < 2; round++) {
    await stack.flush({ on, cluster: options.cluster, namespace: options.namespace });
    await until('the queue to be served', isServed, options);
  }
}
