import { expect, test } from 'vitest';
import { MINUTE } from '../../src/model/duration.ts';
import { sweepNotice } from '../../src/model/notice.ts';
import { APP } from './arbitraries.ts';
import { LOST } from './script.ts';
import { World } from './world.ts';

/** A request that outlasts the function, which then reports the failure. */
const FAILS = { at: 0, stalls: MINUTE };

test.each([
  ['a scheduled sweep that fails leaves a lost edit to the next', undefined, 0, 0],
  ['a sweep for lost events is retried if it fails', true, 0, 1],
  ['a sweep for lost events is retried if a pass of it fails', true, 1, 1],
])('%s', (_, catchUp, failing, restarts) =>
  World.with({ settings: { feed: 'watch' } }, async (world) => {
    const namespace = world.namespace('shop');
    namespace.source(APP).create({ a: '1' });
    const web = namespace.deploy({ name: 'web', reads: { [APP]: 'whole' } });
    await world.clock.advance(5 * MINUTE);

    namespace.source(APP).set('a', '2', LOST);
    const first = world.functions.passes.length;
    world.functions.faults = (number) => (number === first + failing ? FAILS : undefined);
    world.queue.send({ notice: sweepNotice(world.cluster.id, new Date(world.clock.now), catchUp) });
    await world.clock.advance(5 * MINUTE);
    expect(world.functions.passes[first + failing].unfinished).toBe(true);
    expect(web.restarts, world.timeline()).toHaveLength(restarts);
  }),
);
