// What concerns a whole cluster, or kills workers, and so needs a stack of its own.
import pMap from 'p-map';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { startApiProxy } from '../support/api-proxy.ts';
import { FEED, test, until } from '../support/e2e.ts';
import { uniqueName } from '../support/namespace.ts';
import { configMap, deployment, recordOf, secret } from '../support/objects.ts';
import { expectRollouts, installWeb, reasonBecomes, watchCollection } from '../support/scenes.ts';
import { startOwnStack } from '../support/stack.ts';

const NO_SWEEP = { feed: FEED, sweepEvery: '8760h' };
let stack, proxy, intercept;

beforeAll(async () => {
  stack = await startOwnStack({ schedule: false });
  proxy = await startApiProxy(stack.planes.local, (request) => intercept?.(request));
  await stack.fleet.configure('local', {}, proxy.address);
});
afterAll(() => Promise.all([stack?.stop(), proxy?.stop()]));

const isStamp = ({ method, body }) => method === 'PATCH' && body.includes('STAKATER_');
const isStamped = ({ spec }) => spec.template.spec.containers[0].env !== undefined;
const isRolledOut = ({ status }, generation) =>
  status.observedGeneration >= generation &&
  [status.replicas, status.updatedReplicas, status.availableReplicas].every((count) => count === 1);

test('the restart comes without a sweep though the function dies on either side of its record', async ({
  namespace,
}) => {
  const ns = await namespace({ stack });
  const { config, web } = await installWeb(ns);
  for (const [at, lands] of [false, true].entries()) {
    intercept = async ({ method, body }) => {
      if (method !== 'PATCH' || !body.includes('quiet')) return undefined;
      intercept = undefined;
      await stack.functions.kill('reconcile');
      return lands ? undefined : { status: 500 };
    };
    await ns.edit(config, { value: `${at}` });
    await expectRollouts(ns, web, at + 1);
    expect(intercept).toBeUndefined();
  }
});

test('a hold on reroll-system holds the cluster', async ({ namespace }) => {
  const ns = await namespace({ stack });
  const { config, web } = await installWeb(ns);
  const system = { ...ns.object, metadata: { name: 'reroll-system' } };
  await ns.annotate(system, { 'reroll/hold': 'true' });
  await ns.edit(config, { value: 'b' });
  expect((await reasonBecomes(ns, web, 'hold')).message).toContain('namespace/reroll-system');
  await ns.annotate(system, { 'reroll/hold': null });
  await expectRollouts(ns, web, 1);
});

test('a hold on the fleet stops 50 waiting rollouts in mid-pass, and all finish on release', async ({ namespace }) => {
  const ns = await namespace({ stack });
  const config = configMap('app', { value: 'a' });
  const all = Array.from({ length: 50 }, (_, at) =>
    deployment(`web-${at}`, { reads: [config], spec: { replicas: 0 } }),
  );
  await ns.install(config, ...all);

  // The first patches hang until the hold is in force, so the rest of the same pass must notice it.
  let holding;
  let begun = 0;
  intercept = async (request) => {
    if (!isStamp(request)) return;
    begun++;
    await (holding ??= stack.fleet.setDefaults({ ...NO_SWEEP, hold: true }));
  };
  await ns.edit(config, { value: 'b' });
  await until('the hold', () => holding !== undefined);
  await Promise.resolve(holding);
  const beforeHold = begun;
  await ns.settled();
  expect(begun).toBe(beforeHold);
  const held = (await ns.list('apps/v1', 'Deployment')).filter((one) => !isStamped(one));
  expect(held.length).toBeGreaterThanOrEqual(25);
  expect(new Set(held.map((one) => recordOf(one).message))).toEqual(new Set(['held by the setting hold']));

  intercept = undefined;
  await stack.fleet.setDefaults(NO_SWEEP);
  await stack.queue.send({ version: 1, scope: 'fleet' });
  await ns.settled();
  expect((await ns.list('apps/v1', 'Deployment')).filter(isStamped)).toHaveLength(50);
  expect(await ns.list('apps/v1', 'ReplicaSet')).toHaveLength(100);
});

const NAMESPACES = 100;

test('a cap of 5 holds across 100 namespaces and a killed worker', { timeout: 900_000 }, async ({ namespaces }) => {
  const labels = { test: uniqueName() };
  const password = secret('db', { password: 'a' });
  // A slot is kept for 10 s at least. Rollouts that were much shorter would stay under even a cap that is too high.
  const web = deployment('web', { reads: [password], labels, spec: { minReadySeconds: 8 } });
  const configured = stack.fleet.setDefaults({ ...NO_SWEEP, maxConcurrentRollouts: 5 });
  const spaces = await namespaces(NAMESPACES, { stack });

  // A watch has every state in order. A rollout lasts from the stamp until the controller has finished that generation.
  const adopted = new Set();
  const stampedAt = new Map();
  const finished = new Set();
  let most = 0;
  const count = (deployments, key) => {
    const one = deployments.get(key);
    if (one?.metadata.labels?.test !== labels.test) return;
    if (isRolledOut(one, one.metadata.generation) && recordOf(one)) adopted.add(key);
    if (isStamped(one) && !stampedAt.has(key)) stampedAt.set(key, one.metadata.generation);
    // All of them, since a watch that broke lists again in another order.
    for (const [other, generation] of stampedAt)
      if (isRolledOut(deployments.get(other), generation)) finished.add(other);
    most = Math.max(most, stampedAt.size - finished.size);
  };
  onTestFinished(await watchCollection(spaces[0], '/apis/apps/v1/deployments', count));

  await pMap(spaces, (ns) => ns.apply(password, web), { concurrency: 8 });
  await until('all to run', () => adopted.size === NAMESPACES);
  await configured;

  const stamping = new Set();
  intercept = async (request) => {
    if (!isStamp(request)) return;
    stamping.add(request.path.split('/')[5]);
    if (stamping.size === NAMESPACES / 2) await stack.functions.kill('reconcile');
  };
  await pMap(spaces, (ns) => ns.edit(password, { password: 'b' }), { concurrency: 8 });
  await until('all to finish', () => finished.size === NAMESPACES, { timeout: 800_000 });
  intercept = undefined;

  expect(most).toBeGreaterThan(1);
  expect(most).toBeLessThanOrEqual(5);
  expect(await pMap(spaces, (ns) => ns.rollouts(web), { concurrency: 8 })).toEqual(Array(NAMESPACES).fill(1));
  expect((await pMap(spaces, (ns) => ns.stalePods(web), { concurrency: 8 })).flat()).toEqual([]);
});
