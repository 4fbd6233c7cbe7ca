import { expect } from 'vitest';
import { readRefusals } from '../../src/cluster/refusals.ts';
import { startApiProxy } from '../support/api-proxy.ts';
import { test, until } from '../support/e2e.ts';
import { AUTO, configMap, deployment, statefulSet } from '../support/objects.ts';
import { eventsCome, expectRollouts, installWeb, metricOf, sweepOnce } from '../support/scenes.ts';

for (const status of [403, 409]) {
  test.concurrent(`a stamp refused with ${status} spares the neighbour, is reported, and ends as one dead letter`, async ({
    stack,
    namespace,
    onTestFinished,
  }) => {
    let refusing = true;
    const proxy = await startApiProxy(stack.planes.local, async ({ method, path, body }) => {
      if (!refusing || method !== 'PATCH' || !path.endsWith('/guarded') || !body.includes('STAKATER_'))
        return undefined;
      return { status, body: { kind: 'Status', message: 'admission webhook "freeze" denied the request' } };
    });
    onTestFinished(proxy.stop);
    const ns = await namespace({ settings: { quietPeriod: '0s' }, address: proxy.address });
    const { config, web } = await installWeb(ns);
    const guarded = deployment('guarded', { reads: [config], annotations: AUTO });
    await ns.install(guarded);
    const before = (await ns.sent()).length;

    await ns.edit(config, { value: 'b' });
    await ns.current(web);
    await until('a dead letter', async () => (await ns.deadLetters()).length > 0);
    for (const name of ['one', 'two', 'three']) {
      await ns.apply(configMap(name, {}));
      await ns.idle();
    }
    expect((await ns.deadLetters()).map(({ attributes }) => JSON.stringify(attributes))).toEqual([
      expect.stringContaining('freeze'),
    ]);
    expect(await ns.record(guarded)).toMatchObject({
      reason: 'refused',
      sources: { 'configmap/app': { state: 'pending' } },
    });
    expect(await eventsCome(ns, guarded, 'WriteRefused')).toEqual([expect.stringContaining('"freeze" denied')]);
    expect([await ns.rollouts(web), await ns.rollouts(guarded)]).toEqual([1, 0]);
    expect((await ns.sent()).length - before).toBeLessThan(15);

    refusing = false;
    await ns.sweep();
    await expectRollouts(ns, guarded, 1);
  });
}

test.concurrent('an admission webhook that is down is reported on the workload, and tried again', async ({
  stack,
  namespace,
  onTestFinished,
}) => {
  let down = false;
  const proxy = await startApiProxy(stack.planes.local, async ({ method, path }) => {
    if (!down || method !== 'PATCH' || !path.endsWith('/web')) return undefined;
    return {
      status: 500,
      body: { kind: 'Status', message: 'Internal error occurred: failed calling webhook "policy"' },
    };
  });
  onTestFinished(proxy.stop);
  const ns = await namespace({ settings: { quietPeriod: '0s' }, address: proxy.address });
  const { config, web } = await installWeb(ns);
  down = true;
  await ns.edit(config, { value: 'b' });
  expect(await eventsCome(ns, web, 'WriteRefused')).toEqual([expect.stringContaining('failed calling webhook')]);
  // No sweep comes here, so it is the retry that rolls it.
  down = false;
  await expectRollouts(ns, web, 1);
});

test.concurrent('a refusal of the record, however its words vary, is reported once and stored until the change is taken back', async ({
  stack,
  namespace,
  onTestFinished,
}) => {
  let [refusing, tries] = [false, 0];
  const proxy = await startApiProxy(stack.planes.local, async ({ method, path }) =>
    refusing && method === 'PATCH' && path.endsWith('/web')
      ? { status: 400, body: { message: `frozen (try ${++tries})` } }
      : undefined,
  );
  onTestFinished(proxy.stop);
  const ns = await namespace({ address: proxy.address });
  const { config, web } = await installWeb(ns);
  const { uid } = (await ns.get(web)).metadata;
  const stored = async () => (await readRefusals(ns.api)).get(uid);
  refusing = true;
  await ns.edit(config, { value: 'b' });
  await until('a dead letter', async () => (await ns.deadLetters()).length > 0);
  await ns.sweep();
  await ns.idle();
  expect(await stored()).toMatchObject({
    sources: ['configmap/app'],
    message: `Reroll's write was refused: frozen (try ${tries})`,
  });
  expect([(await ns.deadLetters()).length, (await ns.events(web)).length]).toEqual([1, 1]);
  expect(await metricOf(ns, 'DegradedWorkloads')).toBe(1);

  await ns.edit(config, { value: 'a' });
  await ns.sweep();
  expect(await stored()).toBeUndefined();
});

test.concurrent('a workload that never gets Ready and takes no record is not polled for ever', async ({
  stack,
  namespace,
  onTestFinished,
}) => {
  let refusing = true;
  const proxy = await startApiProxy(stack.planes.local, async ({ method, path }) =>
    refusing && method === 'PATCH' && path.endsWith('/db') ? { status: 403, body: { message: 'frozen' } } : undefined,
  );
  onTestFinished(proxy.stop);
  const ns = await namespace({ address: proxy.address });
  const config = configMap('app', { value: 'never-ready' });
  const db = statefulSet('db', { reads: [config] });
  await ns.apply(config, db);
  await until('a dead letter', async () => (await ns.deadLetters()).length > 0);
  await ns.idle();
  expect(await ns.record(db)).toBeUndefined();

  refusing = false;
  await sweepOnce(ns);
  expect(await ns.record(db)).toHaveProperty('requeueAt');
  await ns.remove(db);
});
