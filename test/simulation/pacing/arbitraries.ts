import * as fc from 'fast-check';
import { APP, controllerLag, DB, notice, passes, pause, record, weighted } from '../arbitraries.ts';

/** Simulated time begins ten minutes before it opens. */
export const WINDOW = { text: '10:10-10:30', opens: 610, closes: 630 };

const namespace = fc.nat(2);
const workload = fc.nat(2);
const source = weighted([3, DB], [1, APP]);
const value = weighted([6, fc.constantFrom('2', '3', '1')], [1, 'never-ready']);
const on = weighted([2, true], [1, false]);
const step = (what, fields) => record({ after: pause, do: what, namespace, ...fields, notice });

const steps = weighted(
  [8, step('edit everywhere', { source, key: 'a', value })],
  [5, step('edit', { source, key: 'a', value })],
  [1, step('flap', { source, every: fc.constantFrom(1000, 8000), times: fc.constantFrom(8, 30) })],
  [1, step('delete', { source })],
  [2, step('release', { workload, image: fc.integer({ min: 1, max: 3 }) })],
  [1, step('undo', { workload })],
  [1, step('replace', { workload })],
  [2, step('delete pod', { workload, index: fc.nat(1) })],
  [3, step('hold', { workload, level: fc.constantFrom('workload', 'namespace', 'cluster', 'setting', 'dryRun'), on })],
  [1, step('sweep', {})],
);

const workloads = fc.array(
  record({
    kind: weighted([2, 'Deployment'], [1, 'StatefulSet']),
    replicas: fc.constantFrom(1, 2),
    readyAfter: fc.constantFrom(0, 4000, 30_000),
    gateAfter: weighted([3, undefined], [1, 20_000]),
    evict: weighted([4, false], [1, true]),
    /** Other workloads of the namespace, which may not exist or may make a cycle. */
    after: weighted([2, []], [3, fc.tuple(workload)], [1, fc.tuple(workload, workload)]),
    reads: weighted([3, { [DB]: 'whole' }], [1, { [DB]: 'a', [APP]: 'whole' }], [1, { [APP]: 'a' }]),
  }),
  { minLength: 1, maxLength: 3 },
);

/** A cluster with several namespaces, and all the ways to pace its restarts. */
export const pacedHistories = record({
  settings: record({
    maxConcurrentRollouts: weighted([1, undefined], [3, 1], [2, 2]),
    rolloutTimeout: weighted([2, '15m'], [1, '45s']),
    window: weighted([9, undefined], [1, WINDOW.text]),
    quietPeriod: weighted([4, '3s'], [1, '0s']),
  }),
  controllerLag,
  namespaces: fc.array(workloads, { minLength: 1, maxLength: 3 }),
  steps: fc.array(steps, { minLength: 1, maxLength: 6, size: 'max' }),
  passes,
});
