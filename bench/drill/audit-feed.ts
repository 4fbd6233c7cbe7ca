import type { Stack } from '../../src/local/stack.ts';
import { unqueuedWrites } from './checks.ts';
import { acceptedWrites, queuedWrites } from './evidence.ts';
import { isBusy, killBusy } from './faults.ts';
import type { Feed } from './feed.ts';
import { CLUSTERS } from './plan.ts';
import { openRandom } from './random.ts';
import type { Tally } from './tally.ts';

const LATE_REPEAT_EVERY = 10;

export function openAuditFeed(stack: Stack, seed: number, tally: Tally): Feed {
  const count = tally.expect([
    'audit batch dropped',
    'audit batch repeated',
    'audit events repeated late',
    'ingest killed',
  ]);

  const deck = openRandom(seed, 'audit').deck([0, 2], [1, 3], [2, 1]);
  function copies(): number {
    const times = deck();
    if (times !== 1) count(times === 0 ? 'audit batch dropped' : 'audit batch repeated');
    return times;
  }

  const late = openRandom(seed, 'late');
  /** Posts a few old events again, long after those that followed them. */
  async function repeatLate(cluster: string): Promise<void> {
    const events = stack.audit.accepted({ cluster }).map(({ event }) => event);
    const from = late.below(events.length);
    const statuses = await stack.audit.replay(cluster, events.slice(from, from + 10));
    if (events.length > 0 && statuses.includes(200)) count('audit events repeated late');
  }

  return {
    kill() {
      if (!isBusy(stack, 'ingest')) return false;
      count('ingest killed');
      void killBusy(stack, 'ingest');
      return true;
    },
    turnFaults: (on) => stack.audit.setCopies(on ? copies : undefined),
    async beforeEdit({ cluster, index }) {
      if (index % LATE_REPEAT_EVERY === 0) await repeatLate(cluster);
    },
    async flush() {
      for (const cluster of CLUSTERS) await stack.audit.flush(cluster);
    },
    accepted: () => acceptedWrites(stack),
    lost: () => unqueuedWrites(acceptedWrites(stack), queuedWrites(stack)),
  };
}
