// Tests of the test harness, which the other tests rely on.
import { describe, expect } from 'vitest';
import { openCluster } from '../../src/cluster/api.ts';
import { ADMIN_TIMEOUT } from '../../src/local/administrator.ts';
import { test, until } from '../support/e2e.ts';
import { configMap } from '../support/objects.ts';

const writesOf = async (ns) =>
  (await ns.sent())
    .flatMap(({ notice }) => notice.writes)
    .filter(({ resource }) => resource === 'configmaps')
    .map(({ name }) => name);

describe.concurrent.for([
  ['audit', {}],
  ['watch', { settings: { feed: 'watch' } }],
])('the harness on the %s feed', ([, options]) => {
  test('is not settled while a notice of a write is unserved', async ({ namespace }) => {
    const ns = await namespace(options);
    await ns.pauseDelivery();
    await ns.apply(configMap('app', {}));
    await expect(ns.settled({ timeout: 0 })).rejects.toThrow('the queue to be served');
    expect(await writesOf(ns)).toEqual(['app']);
    await ns.resumeDelivery();
    await ns.settled();
    expect(await ns.pending()).toEqual([]);
  });

  test('loses just the events that it is asked to, and replays them', async ({ namespace }) => {
    const ns = await namespace(options);
    await ns.apply(configMap('before', {}));
    const lost = await ns.withoutAudit(() => ns.apply(configMap('lost', {})));
    await ns.install(configMap('after', {}));
    expect(await writesOf(ns)).toEqual(['before', 'after']);
    await ns.replay(lost, 2);
    expect(await writesOf(ns)).toEqual(['before', 'after', 'lost', 'lost']);
  });
});

describe.concurrent('the harness', () => {
  test('gives a namespace with its own settings its own events, and only the permissions that they need', async ({
    stack,
    namespace,
  }) => {
    const ns = await namespace({ settings: { secrets: 'none' } });
    await ns.install(configMap('app', {}));
    expect(await writesOf(ns)).toEqual(['app']);
    expect(await writesOf({ sent: () => stack.queue.sent({ cluster: 'local', namespace: ns.name }) })).toEqual([]);

    const { token } = JSON.parse(await stack.store.get(`credentials/${ns.cluster}`));
    const { server, certificate } = stack.planes.local;
    const headers = async () => ({ authorization: `Bearer ${token}` });
    const api = openCluster({ server, tls: { ca: certificate.ca }, headers }, ADMIN_TIMEOUT);
    const status = (path) =>
      api.request({ path: `/api/v1/namespaces/${path}` }).then(
        () => 200,
        (error) => error.status,
      );
    const statuses = () =>
      Promise.all([`${ns.name}/configmaps`, `${ns.name}/secrets`, 'default/configmaps'].map(status));
    expect(await statuses()).toEqual([200, 403, 403]);
    await ns.configure({ secrets: 'list' });
    expect(await statuses()).toEqual([200, 200, 403]);
    api.close();
  });

  test('has a schedule that follows the shortest sweepEvery', async ({ stack, namespace }) => {
    const since = Date.now();
    await namespace({ settings: { sweepEvery: '2s' } });
    const tick = await until(
      'a quick tick',
      async () =>
        (await stack.queue.sent()).find(({ at, notice }) => at > since && notice?.tick?.seconds <= 2)?.notice.tick,
    );
    expect(Date.parse(tick.at) % (tick.seconds * 1000)).toBe(0);
  });
});
