import { expect, test } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../../src/model/duration.ts';
import { inCluster } from './in-cluster.ts';

test(
  'a Secret that changes every second for an hour makes at most 15 rollouts and one warning',
  { timeout: 600_000 },
  () =>
    inCluster({}, async ({ world, edit, clock, workloads: [web] }) => {
      for (let count = 0; count < 3600; count++) {
        edit(`v${count}`);
        await clock.advance(SECOND);
        const onlyWaits = web.record.reason === 'backoff' && clock.now - web.restarts.at(-1).at > 10 * SECOND;
        if (onlyWaits) expect(world.queue.requeues('n0')).toHaveLength(1);
      }
      await clock.runFor(HOUR);
      expect(web.restarts.length).toBeLessThanOrEqual(15);
      expect([...world.events.values()].filter(({ reason }) => reason === 'Backoff')).toHaveLength(1);
    }),
);

test(
  '100 namespaces under a cap of 5 take at most 1.5 times the ideal time, though functions die',
  { timeout: 600_000 },
  () => {
    const namespaces = Array.from({ length: 100 }, () => [{ startAfter: SECOND, readyAfter: 59 * SECOND }]);
    const takesSlot = ({ path, method }) => method !== undefined && path.includes('/leases');
    const passes = (number) => (number % 10 === 0 ? { at: takesSlot, dies: true, late: true } : {});
    return inCluster({ namespaces, passes, settings: { maxConcurrentRollouts: 5 } }, async (run) => {
      const { world, oracle, edit, clock, workloads } = run;
      const began = clock.now;
      edit('2');
      await clock.runFor(2 * HOUR);
      const ended = Math.max(...workloads.map(({ restarts }) => restarts[0].at)) + MINUTE;
      expect((ended - began) / (20 * MINUTE)).toBeLessThanOrEqual(1.5);
      expect(oracle.mostRolling).toBe(5);
      expect(workloads.flatMap(({ restarts }) => restarts)).toHaveLength(100);
      expect(world.functions.passes.some(({ dead }) => dead)).toBe(true);
    });
  },
);
