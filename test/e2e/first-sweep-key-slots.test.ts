// These change what is in reroll-system, so they take turns on a stack of their own.
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { unlessMissing } from '../../src/cluster/errors.ts';
import { HEARTBEAT, KEY_SECRET, SYSTEM_NAMESPACE } from '../../src/model/names.ts';
import { test, until } from '../support/e2e.ts';
import { AUTO, configMap, deployment, keyRef, statefulSet } from '../support/objects.ts';
import {
  expectRollouts,
  installWeb,
  isReady,
  nextSecond,
  patchStatus,
  podUids,
  reasonBecomes,
  sweepOnce,
} from '../support/scenes.ts';
import { startOwnStack } from '../support/stack.ts';

let stack;

beforeAll(async () => {
  stack = await startOwnStack({ schedule: false, watchSweeps: false });
});
afterAll(() => stack?.stop());

const inSystem = (kind, name, apiVersion = 'v1') => ({
  apiVersion,
  kind,
  metadata: { namespace: SYSTEM_NAMESPACE, name },
});
const heartbeat = inSystem('ConfigMap', HEARTBEAT);

/** Under the stack's own id, `ns.sweep` would write no heartbeat. */
async function sweepCluster(ns) {
  await stack.queue.send({
    version: 1,
    scope: 'cluster',
    cluster: ns.cluster,
    sweep: { at: new Date().toISOString() },
  });
  await ns.settled();
}

describe("an edit of a source's label between the connection and the first sweep restarts nothing", () => {
  test.for([
    ['with its notice', {}],
    ['with its notice lost', { lost: true }],
    ['with a heartbeat left from an earlier connection', { sweptBefore: true }],
  ])('%s', async ([, { lost, sweptBefore }], { namespace }) => {
    const config = configMap('app', { value: 'a' });
    const web = deployment('web', { reads: [config] });
    const unconnected = await namespace({ stack });
    await unlessMissing(unconnected.remove(heartbeat));
    await (sweptBefore ? sweepCluster(unconnected) : unconnected.settled());
    let ns;
    await unconnected.withoutAudit(async () => {
      await unconnected.apply(config, web);
      await unconnected.current(web);
      ns = await namespace({ stack, name: unconnected.name, settings: {} });
    });
    expect(await ns.record(web)).toBeUndefined();
    expect((await ns.get(heartbeat)) !== undefined).toBe(sweptBefore === true);

    // By the manager of its data, so that `managedFields` cannot tell this from an edit of that.
    const label = () => ns.apply(configMap('app', config.data, { labels: { team: 'shop' } }));
    await (lost ? ns.withoutAudit(label) : label());
    await ns.settled();
    await ns.sweep();
    expect(await ns.rollouts(web)).toBe(0);
    expect(await ns.record(web)).toMatchObject({ reason: 'doubtful' });

    await ns.edit(config, { value: 'b' });
    await expectRollouts(ns, web, 1);
  });
});

describe('a new fingerprint key', () => {
  async function replaceKey(ns) {
    const key = inSystem('Secret', KEY_SECRET);
    await ns.remove(key);
    // A function keeps the key for minutes, so start fresh ones.
    await stack.functions.kill('reconcile');
    await ns.sweep();
    expect(await ns.get(key)).toBeDefined();
  }

  test('restarts nothing for an earlier edit of a key that is not read', async ({ namespace }) => {
    const ns = await namespace({ stack });
    const config = configMap('app', { read: 'a', unread: 'a' });
    const web = deployment('web', { reads: [keyRef(config, 'read')] });
    await sweepCluster(ns);
    await ns.install(config, web);
    await nextSecond();
    await ns.edit(config, { unread: 'b' });
    await ns.settled();
    await replaceKey(ns);
    await ns.sweep();
    await expectRollouts(ns, web, 0);

    await ns.edit(config, { read: 'b' });
    await expectRollouts(ns, web, 1);
  });

  test('keeps a pending restart, which comes once', async ({ namespace }) => {
    const ns = await namespace({ stack });
    const { config, web } = await installWeb(ns, { annotations: { ...AUTO, 'reroll/hold': 'true' } });
    await ns.edit(config, { value: 'b' });
    await reasonBecomes(ns, web, 'hold');
    await ns.settled();
    await replaceKey(ns);
    expect(await ns.record(web)).toMatchObject({ reason: 'hold' });
    expect(await ns.rollouts(web)).toBe(0);

    await ns.annotate(web, { 'reroll/hold': null });
    await ns.current(web);
    await ns.sweep();
    await expectRollouts(ns, web, 1);
  });
});

test('a workload that is held in mid-eviction frees its slot once Ready, and takes one to go on', async ({
  namespace,
}) => {
  const ns = await namespace({ stack, settings: { allowEviction: true, maxConcurrentRollouts: 1 } });
  const [dbConfig, webConfig] = [configMap('db', { value: 'a' }), configMap('web', { value: 'a' })];
  const db = statefulSet('db', {
    reads: [dbConfig],
    annotations: { ...AUTO, 'reroll/strategy': 'evict' },
    spec: { replicas: 2, updateStrategy: { type: 'OnDelete' } },
  });
  const web = deployment('web', { reads: [webConfig] });
  // With this value, each new pod is Ready when the test says so.
  const slow = { value: 'never-ready' };
  const unreadyPod = (workload) =>
    until('a new pod', async () => (await ns.pods(workload)).find((pod) => pod.status.startTime && !isReady(pod)));
  const makeReady = async (workload) =>
    patchStatus(ns, await unreadyPod(workload), { conditions: [{ type: 'Ready', status: 'True' }] });
  // A slot is never free in its first seconds, whatever its holder does.
  const ageSlot = () =>
    ns.patch(inSystem('Lease', 'reroll-slot-0', 'coordination.k8s.io/v1'), {
      spec: { acquireTime: new Date(Date.now() - 60_000).toISOString().replace('Z', '000Z') },
    });

  await ns.install(dbConfig, webConfig, db, web);
  await ns.edit(dbConfig, slow);
  await unreadyPod(db);
  await ns.edit(webConfig, slow);
  expect((await reasonBecomes(ns, web, 'slot')).message).toContain('statefulset/db');

  await ns.annotate(db, { 'reroll/hold': 'true' });
  await ns.settled({ horizon: 0 });
  await ageSlot();
  await sweepOnce(ns);
  expect(await ns.rollouts(web)).toBe(0);

  await makeReady(db);
  await until('the waiter to restart', async () => (await ns.rollouts(web)) === 1);
  const pods = await podUids(ns, db);
  await ns.annotate(db, { 'reroll/hold': null });
  expect((await reasonBecomes(ns, db, 'slot')).message).toContain('deployment/web');
  expect(await podUids(ns, db)).toEqual(pods);
  expect(await ns.stalePods(db)).toEqual(['db-0']);

  await ageSlot();
  await makeReady(web);
  await makeReady(db);
  await reasonBecomes(ns, db, 'rolled-out');
  expect([await ns.stalePods(db), await ns.stalePods(web)]).toEqual([[], []]);
});
