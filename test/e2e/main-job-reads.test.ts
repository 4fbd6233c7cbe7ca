import { expect } from 'vitest';
import { startProxy } from '../../src/local/api-proxy.ts';
import { test } from '../support/e2e.ts';
import { AUTO, configMap, deployment, secret } from '../support/objects.ts';

test('a pass reads a shared source once, and no data of a Secret that nobody watches', async ({
  stack,
  namespace,
  onTestFinished,
}) => {
  const exchanges = [];
  const proxy = await startProxy(stack.planes.local, async ({ url }, forward) => {
    const reply = await forward();
    exchanges.push({ path: url.split('?')[0], reply: reply.body.toString() });
    return reply;
  });
  onTestFinished(proxy.stop);
  const ns = await namespace({ settings: { quietPeriod: '0s' }, address: proxy.address });
  const config = configMap('app', { a: '1' });
  // The pattern makes Reroll list the Secrets.
  const annotations = { ...AUTO, 'secret.reloader.stakater.com/reload': 'login-.*' };
  const workloads = ['a', 'b', 'c'].map((name) => deployment(name, { annotations, reads: [config] }));
  await ns.install(config, secret('login-1', { a: 'watched' }), secret('other', { a: 'unrelated' }), workloads);
  await ns.pauseDelivery();
  // The last record raised the generation. A late status write would conflict, and the pass would read again.
  await ns.current(workloads);
  await ns.edit(config, { a: '2' });

  const before = exchanges.length;
  const body = JSON.stringify({ version: 1, scope: 'namespace', cluster: ns.cluster, namespace: ns.name });
  await stack.functions.invoke('reconcile', { Records: [{ messageId: '1', receiptHandle: '1', body }] });
  const paths = exchanges.slice(before).map(({ path }) => path.replace(`/api/v1/namespaces/${ns.name}/`, ''));
  await ns.resumeDelivery();
  await ns.current(workloads);
  await ns.settled();

  expect(paths.filter((path) => /^(configmaps|secrets)/.test(path)).sort((a, b) => a.localeCompare(b))).toEqual([
    'configmaps/app',
    'secrets',
    'secrets/login-1',
  ]);
  const replies = exchanges.map(({ reply }) => reply).join();
  expect(replies).toContain(btoa('watched'));
  expect(replies).not.toContain(btoa('unrelated'));
});
