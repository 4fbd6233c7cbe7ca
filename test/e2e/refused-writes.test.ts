import { expect } from 'vitest';
import { startApiProxy } from '../support/api-proxy.ts';
import { test, until } from '../support/e2e.ts';
import { AUTO, deployment } from '../support/objects.ts';
import { eventsCome, expectRollouts, installWeb } from '../support/scenes.ts';

for (const status of [403, 409]) {
  test.concurrent(`a stamp refused with ${status} spares the neighbour, is reported, and ends as a dead letter`, async ({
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
    await ns.idle();
    expect(await eventsCome(ns, guarded, 'WriteRefused')).toEqual([expect.stringContaining('"freeze" denied')]);
    expect([await ns.rollouts(web), await ns.rollouts(guarded)]).toEqual([1, 0]);
    expect((await ns.sent()).length - before).toBeLessThan(15);

    refusing = false;
    await ns.sweep();
    await expectRollouts(ns, guarded, 1);
  });
}

test.concurrent('an admission webhook that is down is reported on the workload', async ({
  stack,
  namespace,
  onTestFinished,
}) => {
  let down = false;
  const proxy = await startApiProxy(stack.planes.local, async ({ method, path }) => {
    if (!down || method !== 'PATCH' || !path.endsWith('/web')) return undefined;
    down = false;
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
  await expectRollouts(ns, web, 1);
});
