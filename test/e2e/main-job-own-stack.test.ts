import { afterAll, beforeAll, expect } from 'vitest';
import { auditPolicy } from '../../src/install/audit.ts';
import { settingsSchema } from '../../src/model/settings.ts';
import { startApiProxy } from '../support/api-proxy.ts';
import { test, until } from '../support/e2e.ts';
import { configMap, deployment, secret } from '../support/objects.ts';
import { metricOf } from '../support/scenes.ts';
import { startOwnStack } from '../support/stack.ts';

let stack;

beforeAll(async () => {
  const policy = auditPolicy(settingsSchema.parse({}));
  policy.rules[0].level = 'RequestResponse';
  stack = await startOwnStack({
    auditPolicy: policy,
    settings: { quietPeriod: '0s' },
    delivery: { longestBackoff: 1 },
  });
});
afterAll(() => stack?.stop());

test("a Secret's value goes nowhere, though the cluster logs it", { tags: 'audit-only' }, async ({ namespace }) => {
  const ns = await namespace({ stack });
  const values = ['first-p4ssw0rd-value', 'second-p4ssw0rd-value'];
  const login = secret('login', { password: values[0] });
  const web = deployment('web', { reads: [login] });
  await ns.install(login, web);
  await ns.edit(login, { password: values[1] });
  await ns.current(web);
  await ns.settled();
  expect(JSON.stringify(stack.audit.seen())).toContain(btoa(values[1]));

  const places = {
    messages: stack.queue.sent(),
    logs: stack.functions.logs(),
    events: await ns.events(),
    workload: [await ns.get(web)],
  };
  for (const [place, content] of Object.entries(places)) {
    expect(content, place).not.toHaveLength(0);
    for (const form of [...values, ...values.map(btoa)]) expect(JSON.stringify(content), place).not.toContain(form);
  }
});

test('the messages of a worker that is killed in mid-pass come back, to a new one', async ({
  namespace,
  onTestFinished,
}) => {
  let kills = 0;
  const proxy = await startApiProxy(stack.planes.local, async ({ body }) => {
    if (!body.includes('STAKATER_') || kills++ > 0) return undefined;
    await stack.functions.kill('reconcile');
    return { status: 500 };
  });
  onTestFinished(proxy.stop);
  const ns = await namespace({ stack, address: proxy.address });
  const config = configMap('app', { a: '1' });
  const web = deployment('web', { reads: [config] });
  await ns.install(config, web);
  const before = stack.functions.workers('reconcile').map(({ pid }) => pid);

  await ns.edit(config, { a: '2' });
  await ns.current(web);
  await ns.settled();
  expect(await ns.rollouts(web)).toBe(1);
  expect(stack.functions.workers('reconcile').filter(({ pid }) => before.includes(pid))).toEqual([]);
  await stack.fleet.removeGuest(ns.cluster);
});

test('a notice for a cluster that is down is dead-lettered after five receives, and served after a redrive', async ({
  namespace,
}) => {
  const ns = await namespace({ stack });
  const config = configMap('app', { a: '1' });
  const web = deployment('web', { reads: [config] });
  await ns.install(config, web);
  // With its event lost, only the redriven notice can bring this edit.
  await ns.withoutAudit(() => ns.edit(config, { a: '2' }));
  expect(await ns.pending()).toEqual([]);

  await stack.apiServer.stop();
  await ns.send();
  const letters = await until('the dead letter', async () =>
    (await ns.pending()).length === 0 ? ns.deadLetters() : undefined,
  );
  expect(letters.map(({ attributes }) => JSON.stringify(attributes))).toEqual([
    expect.stringContaining('cannot reach'),
  ]);
  await until('the count', async () => (await metricOf(ns, 'DeadLettered')) === 1);
  await stack.apiServer.start();
  expect(await ns.rollouts(web)).toBe(0);

  await stack.queue.redrive();
  await ns.current(web);
  await ns.settled();
  expect(await ns.rollouts(web)).toBe(1);
  expect(await ns.deadLetters()).toEqual([]);
});
