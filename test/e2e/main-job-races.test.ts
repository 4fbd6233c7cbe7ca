import { describe, expect } from 'vitest';
import { startApiProxy } from '../support/api-proxy.ts';
import { FEED, test, until } from '../support/e2e.ts';
import { configMap, deployment } from '../support/objects.ts';

const config = configMap('app', { a: '1' });
const web = deployment('web', { reads: [config] });
const isStamp = ({ method, body }) => method === 'PATCH' && body.includes('STAKATER_');

describe.concurrent('one rollout, whoever else writes', () => {
  test('a batch that is delivered 20 times at once, to several workers', async ({
    stack,
    namespace,
    onTestFinished,
  }) => {
    const rival = Promise.withResolvers();
    let stamps = 0;
    // The first stamp waits for a second, so that two workers have surely decided on the same state.
    const proxy = await startApiProxy(stack.planes.local, async (request) => {
      if (!isStamp(request)) return;
      if (++stamps === 2) rival.resolve();
      await rival.promise;
    });
    onTestFinished(proxy.stop);
    const ns = await namespace({ settings: { quietPeriod: '0s' }, address: proxy.address });
    await ns.install(config, web);

    const batch = await ns.withoutAudit(() => ns.edit(config, { a: '2' }));
    const answers = await ns.replay(batch, 20);
    if (FEED === 'audit') expect(answers).toEqual(Array(20).fill(200));
    await until('two workers to stamp', () => stamps >= 2);
    await ns.current(web);
    await ns.settled();
    expect(await ns.rollouts(web)).toBe(1);
    expect(await ns.events(web, 'Restarted')).toHaveLength(1);
    expect(proxy.requests.filter(isStamp).filter(({ status }) => status === 200)).toHaveLength(1);
  });

  test("a write between Reroll's read and its patch, which is kept", async ({ stack, namespace, onTestFinished }) => {
    let interfere;
    const proxy = await startApiProxy(stack.planes.local, async (request) => {
      if (!isStamp(request)) return;
      const write = interfere;
      interfere = undefined;
      await write?.();
    });
    onTestFinished(proxy.stop);
    const ns = await namespace({ address: proxy.address });
    await ns.install(config, web);

    interfere = () =>
      ns.patch(web, { metadata: { annotations: { owner: 'checkout' } }, spec: { revisionHistoryLimit: 7 } });
    await ns.edit(config, { a: '2' });
    await ns.current(web);
    await ns.settled();
    expect(proxy.requests.find(isStamp).status).toBe(409);
    expect(await ns.rollouts(web)).toBe(1);
    expect(await ns.get(web)).toMatchObject({
      metadata: { annotations: { owner: 'checkout' } },
      spec: { revisionHistoryLimit: 7 },
    });
  });
});
