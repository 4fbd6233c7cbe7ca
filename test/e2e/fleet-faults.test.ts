import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { putCredentials } from '../../src/fleet/write.ts';
import { objectPath } from '../../src/install/manifest.ts';
import { clusterObjects } from '../../src/install/objects.ts';
import { GROUP } from '../../src/install/subject.ts';
import { applyObject } from '../../src/local/administrator.ts';
import { settingsSchema } from '../../src/model/settings.ts';
import { test, until } from '../support/e2e.ts';
import { certificate, serve } from '../support/http.ts';
import { configMap, deployment } from '../support/objects.ts';
import { scratchFolder } from '../support/scratch.ts';
import { startOwnStack } from '../support/stack.ts';

const settings = { quietPeriod: '0s' };
const config = configMap('app', { level: 'info' });
const web = deployment('web', { reads: [config] });
let stack, client, folder;

beforeAll(async () => {
  [client, folder] = await Promise.all([certificate('reroll-client', GROUP.name), scratchFolder()]);
  const clientCa = join(folder.path, 'client-ca.crt');
  await writeFile(clientCa, client.cert);
  // One worker, so that no cluster can be served by another function than the one that waits.
  const options = { settings, schedule: false, functions: { workers: 1 } };
  stack = await startOwnStack({ ...options, apiServerFlags: [`--client-ca-file=${clientCa}`] });
});

afterAll(async () => {
  await stack.stop();
  await folder.remove();
});

test('a client certificate serves in place of a token', async ({ namespace }) => {
  await putCredentials(stack.store, 'local', client);
  // The RBAC bindings move from the service account to the certificate's group.
  for (const object of clusterObjects(settingsSchema.parse(settings), GROUP)) {
    await applyObject(stack.plane().api, objectPath(object), object);
  }
  await stack.functions.kill('reconcile');

  const ns = await namespace({ stack });
  await ns.install(config, web);
  await ns.edit(config, { level: 'debug' });
  await ns.current(web);
  expect(await ns.rollouts(web)).toBe(1);
});

test('with one cluster down and one hanging, two more in their batch are served first', async ({ namespace }) => {
  const tls = stack.plane().certificate;
  const [silent, closed] = await Promise.all([serve(() => undefined, tls), serve(() => undefined, tls)]);
  onTestFinished(silent.stop);
  closed.stop();
  const live = await Promise.all([namespace({ stack, settings }), namespace({ stack, settings })]);
  await Promise.all(live.map((ns) => ns.install(config, web)));

  await stack.delivery.pause();
  const dead = await Promise.all(
    [silent, closed].map(({ url }) => namespace({ stack, settings, address: { server: url } })),
  );
  await Promise.all(dead.map((ns) => ns.send()));
  await Promise.all(live.map((ns) => ns.edit(config, { level: 'debug' })));
  await stack.audit.flush();
  await until('one batch', async () => (await stack.queue.pending()).every(({ state }) => state === 'in flight'));
  expect((await stack.queue.pending()).length).toBeLessThanOrEqual(10);
  stack.delivery.resume();

  const isStamped = async (ns) => (await ns.get(web)).spec.template.spec.containers[0].env !== undefined;
  for (const ns of live) await until(`the stamp in ${ns.name}`, () => isStamped(ns));
  await until('a request to the hanging cluster', () => silent.requests.length > 0);
  expect(silent.requests.map(({ socket }) => socket.destroyed)).not.toContain(true);

  // Once the hanging cluster fails too, only the two broken clusters' notices are retried.
  silent.stop();
  for (const ns of dead) {
    await until(`a retry for ${ns.name}`, async () => (await ns.pending()).some(({ receives }) => receives > 1));
  }
  for (const ns of live) {
    await ns.current(web);
    expect([await ns.rollouts(web), await ns.deadLetters()]).toEqual([1, []]);
  }
});
