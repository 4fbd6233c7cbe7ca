import { describe, expect } from 'vitest';
import { test, until } from '../support/e2e.ts';
import { AUTO, configMap, deployment, envFrom, projected, volume } from '../support/objects.ts';
import { expectRollouts, installWeb, nextSecond, reasonBecomes } from '../support/scenes.ts';

describe.concurrent('a value that returns under a hold', () => {
  const HELD = { annotations: { ...AUTO, 'reroll/hold': 'true' } };
  const values = async (ns, web) => (await ns.saw(web)).map((saw) => saw?.['configmap/app'].value);

  test.for(['lost', 'late', 'in one batch with the next'])(
    'rolls if a pod started on a value whose notice is %s',
    { tags: 'both-feeds' },
    async (fate, { ns }) => {
      const { config, web } = await installWeb(ns, HELD, { value: '1' });
      const second = await ns.withoutAudit(() => ns.edit(config, { value: '2' }));
      // Pods are not audited, so no pass sees this value.
      await ns.remove((await ns.pods(web))[0]);
      await until('a pod with the second value', async () => (await values(ns, web)).includes('2'));
      await nextSecond();
      const third = await ns.withoutAudit(() => ns.edit(config, { value: '3' }));
      await ns.replay(fate === 'in one batch with the next' ? [...second, ...third] : third);
      await reasonBecomes(ns, web, 'hold');
      await ns.edit(config, { value: '1' });
      await ns.settled();
      if (fate === 'late') await ns.replay(second);
      await ns.settled();
      expect(await values(ns, web)).toEqual(['2']);

      await ns.annotate(web, { 'reroll/hold': null });
      await expectRollouts(ns, web, 1);
      expect(await values(ns, web)).toEqual(['1']);
    },
  );

  test('rolls nothing if no container has started meanwhile', async ({ ns }) => {
    const { config, web } = await installWeb(ns, HELD, { value: '1' });
    await nextSecond();
    await ns.edit(config, { value: '2' });
    await reasonBecomes(ns, web, 'hold');
    await ns.edit(config, { value: '1' });
    await ns.settled();
    await ns.annotate(web, { 'reroll/hold': null });
    await ns.sweep();
    await expectRollouts(ns, web, 0);
  });
});

describe.concurrent('an optional source', () => {
  const config = configMap('app', { value: 'a' });
  const web = deployment('web', { reads: [envFrom(config, { optional: true })] });
  const settings = { reloadOnCreate: false };

  test.for([
    ['one batch', (events) => [events]],
    ['a batch each', (events) => events.map((event) => [event])],
  ])(
    'that is created and filled within a second rolls without reloadOnCreate: %s',
    { tags: 'both-feeds' },
    async ([, batchesOf], { namespace }) => {
      const ns = await namespace({ settings });
      await ns.install(web);
      const events = await ns.withoutAudit(async () => {
        await nextSecond();
        await ns.create(configMap('app', {}));
        await ns.edit(config, config.data);
      });
      for (const batch of batchesOf(events)) {
        await ns.replay(batch);
        await ns.settled();
      }
      await expectRollouts(ns, web, 1);
    },
  );

  test(
    'that is only created and labelled rolls nothing without reloadOnCreate, and the record says so',
    { tags: 'both-feeds' },
    async ({ namespace }) => {
      const ns = await namespace({ settings });
      await ns.install(web);
      await ns.create(config);
      await ns.settled();
      await ns.patch(config, { metadata: { labels: { team: 'shop' } } });
      await ns.settled();
      await ns.sweep();
      expect(await ns.record(web)).toMatchObject({
        reason: 'ignored',
        message: expect.stringContaining('reloadOnCreate'),
      });
      expect(await ns.rollouts(web)).toBe(0);
    },
  );

  test('that is deleted rolls nothing without reloadOnDelete, and the record says so', async ({ ns }) => {
    await ns.install(config, web);
    await ns.remove(config);
    await ns.settled();
    await ns.sweep();
    expect(await ns.record(web)).toMatchObject({
      reason: 'ignored',
      message: expect.stringContaining('reloadOnDelete'),
    });
    expect(await ns.rollouts(web)).toBe(0);
  });
});

describe.concurrent('a mount with subPath', () => {
  const config = configMap('app', { 'ca.pem': 'a', level: 'info' });
  const items = [
    { key: 'ca.pem', path: 'tls/root.pem' },
    { key: 'level', path: 'tls-level' },
  ];

  function mounting(read, ...subPaths) {
    const web = deployment('web', { reads: [read] });
    const [container] = web.spec.template.spec.containers;
    const [{ name }] = container.volumeMounts;
    container.volumeMounts = subPaths.map((subPath, at) => ({ name, mountPath: `/etc/app-${at}`, subPath }));
    return web;
  }

  test.for([
    ['a key', mounting(volume(config), 'ca.pem')],
    ['a key of a projected volume', mounting(projected(config), 'ca.pem')],
    ["an item's path", mounting({ volume: { configMap: { name: 'app', items } } }, 'tls/root.pem')],
    ["an item's folder", mounting({ volume: { configMap: { name: 'app', items } } }, 'tls')],
  ])('that names %s rolls for that key alone', async ([, web], { ns }) => {
    await ns.install(config, web);
    expect(await ns.saw(web)).toEqual([{ 'configmap/app': { 'ca.pem': 'a' } }]);
    await ns.edit(config, { level: 'debug' });
    await expectRollouts(ns, web, 0);

    await ns.edit(config, { 'ca.pem': 'b' });
    await expectRollouts(ns, web, 1);
  });

  test('beside a mount of the whole volume rolls for any key', async ({ ns }) => {
    const web = mounting(volume(config), 'ca.pem', undefined);
    await ns.install(config, web);
    expect(await ns.saw(web)).toEqual([{ 'configmap/app': config.data }]);
    await ns.edit(config, { level: 'debug' });
    await expectRollouts(ns, web, 1);
  });
});
