import { describe, expect, test } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../../src/model/duration.ts';
import { APP, DB } from '../arbitraries.ts';
import { inCluster } from './in-cluster.ts';
import { runPaced } from './run.ts';
import { edit as editApp, LATER, LOST } from '../script.ts';

const isRequeue = ({ send }) => send !== undefined;
const isPatch = ({ method }) => method === 'PATCH';

test.each([0, 2, 7, 13, 20, 30])('the next in order starts within 10 s of a gate that takes %i s', (seconds) => {
  const gateAfter = seconds * SECOND + 1;
  return inCluster({ namespaces: [[{ gateAfter }, { after: [0] }]] }, async ({ edit, clock, workloads: [db, web] }) => {
    edit('2');
    await clock.runFor(HOUR);
    const delay = web.restarts[0].at - (db.pods.live[0].startedAt + gateAfter);
    expect(delay).toBeGreaterThan(0);
    expect(delay).toBeLessThanOrEqual(10 * SECOND);
  });
});

test.each([
  ['an hour sooner in spring', '04:00-05:00', '2026-03-28T12:00Z', '2026-03-29T02:00Z'],
  ['an hour later in autumn', '04:00-05:00', '2026-10-24T12:00Z', '2026-10-25T03:00Z'],
  ['with the clock, inside the skipped hour', '02:00-02:30', '2026-03-28T12:00Z', '2026-03-29T01:00Z'],
])('three edits make one rollout when the window opens: %s', (_, times, start, opens) => {
  const namespaces = [[{ annotations: { 'reroll/window': `${times} Europe/Berlin` } }]];
  return inCluster({ namespaces, start: Date.parse(start) }, async ({ oracle, edit, clock, workloads: [web] }) => {
    for (const value of ['2', '3', '4']) {
      edit(value);
      await clock.advance(HOUR);
    }
    await clock.runFor(72 * HOUR);
    expect(web.restarts).toHaveLength(1);
    expect(web.restarts[0].at - Date.parse(opens)).toSatisfy((late) => late >= 0 && late < 2 * SECOND);
    expect(oracle.mostRequeues).toBe(1);
  });
});

describe.each([
  ['before it sends the requeue', { at: isRequeue }],
  ['between the requeue and the record', { at: isRequeue, late: true }],
  ['after the record', { at: isPatch, late: true }],
])('a wait of more than 900 s ends without a sweep if a function dies %s', (_, fault) => {
  test.each([0, 1, 2, 3])('on hop %i', (hop) => {
    const namespaces = [[{ annotations: { 'reroll/quiet-period': '40m' } }]];
    return inCluster({ namespaces }, async ({ world, edit, clock, workloads: [web] }) => {
      const { functions } = world;
      const doomed = functions.passes.length + hop;
      functions.faults = (number) => (number === doomed ? { ...fault, dies: true } : {});
      const began = clock.now;
      edit('2');
      await clock.runFor(2 * HOUR);
      expect(functions.passes[doomed].dead).toBe(true);
      expect(web.restarts).toHaveLength(1);
      expect(web.restarts[0].at - began).toSatisfy((took) => took >= 40 * MINUTE && took < 42 * MINUTE);
    });
  });
});

test('a bad value goes no further than the first failed rollout, and its fix reaches all', () => {
  const namespaces = [[{}, { annotations: { 'reroll/quiet-period': '20m' } }]];
  return inCluster({ namespaces }, async ({ edit, clock, workloads: [, slow] }) => {
    edit('never-ready');
    await clock.runFor(HOUR);
    expect([slow.restarts.length, slow.record.reason]).toEqual([0, 'blocked']);
    edit('2');
    await clock.runFor(HOUR);
  });
});

test('a sixth change in ten minutes waits for the backoff', () =>
  inCluster({}, async ({ edit, clock, workloads: [web] }) => {
    for (let count = 0; count < 6; count++) {
      edit(`v${count}`);
      await clock.advance(10 * SECOND);
    }
    await clock.runFor(HOUR);
    expect(web.restarts[5].at - web.restarts[4].at).toBeGreaterThanOrEqual(30 * SECOND);
  }));

const ONE_SLOT = { maxConcurrentRollouts: 1 };
const everywhere = { do: 'edit everywhere', source: DB, key: 'a', value: '2' };
const stallsAfterSlot = { at: ({ method, path }) => method && path.includes('/leases'), stalls: 6000, late: true };

test.each(
  Object.entries({
    'a dry run': {
      namespaces: [[{}]],
      steps: [
        { do: 'hold', level: 'dryRun', on: true },
        { ...everywhere, after: LATER },
      ],
    },
    'one that comes first, whose notice is lost': {
      namespaces: [[{}, { after: [0], reads: { [APP]: 'a' } }]],
      steps: [{ ...everywhere, ...LOST }, editApp(LATER, 'a', '2')],
    },
    'a patch that comes long after its slot was taken': {
      settings: ONE_SLOT,
      namespaces: [[{ readyAfter: 30_000 }], [{ readyAfter: 30_000 }]],
      steps: [0, 1].map((namespace) => ({ ...everywhere, do: 'edit', namespace, after: 2000 })),
      passes: () => stallsAfterSlot,
    },
    'a slot whose holder waits for its gate': {
      settings: ONE_SLOT,
      namespaces: [[{ gateAfter: 60_000 }], [{ gateAfter: 60_000 }]],
      steps: [everywhere],
    },
    'a failed rollout in the last slot, whose fix is after another workload': {
      settings: ONE_SLOT,
      namespaces: [[{}, { after: [0], reads: { [APP]: 'a', [DB]: 'a' } }]],
      steps: [editApp(0, 'a', 'never-ready')],
    },
  }),
)('pacing holds with %s', async (_, history) => {
  const { violations, timeline } = await runPaced(history);
  expect(violations, timeline()).toEqual([]);
});
