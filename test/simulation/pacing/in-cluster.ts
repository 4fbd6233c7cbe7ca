import { expect } from 'vitest';
import { MINUTE } from '../../../src/model/duration.ts';
import { DB } from '../arbitraries.ts';
import { World } from '../world.ts';
import { stalePods } from '../oracle.ts';
import { PacingOracle } from './oracle.ts';
import { populate } from './run.ts';

/** Runs `act` on namespaces that are installed and at rest. No sweep helps, and in the end every pod must be current. */
export function inCluster({ namespaces = [[{}]], ...options }, act) {
  return World.with(options, async (world) => {
    const oracle = new PacingOracle(world);
    const all = namespaces.map((specs, index) => populate(world, `n${index}`, specs));
    const edit = (value) => all.forEach((namespace) => namespace.source(DB).set('a', value));
    await world.clock.advance(5 * MINUTE);
    await act({ world, oracle, edit, clock: world.clock, workloads: world.workloads });
    oracle.checkEnd();
    expect(oracle.violations).toEqual([]);
    expect(world.workloads.flatMap(stalePods)).toHaveLength(0);
  });
}
