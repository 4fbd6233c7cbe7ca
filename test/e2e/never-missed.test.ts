import { describe, expect } from 'vitest';
import { test, until } from '../support/e2e.ts';
import { AUTO, configMap, deployment, envFrom, keyRef, secret } from '../support/objects.ts';
import { eventsCome, expectRollouts, installWeb, reasonBecomes, setImage } from '../support/scenes.ts';

describe.concurrent('no change is missed', () => {
  test('an edit whose audit event is lost rolls at the next sweep', async ({ ns }) => {
    const { config, web } = await installWeb(ns);
    await ns.withoutAudit(() => ns.edit(config, { value: 'b' }));
    await ns.settled();
    expect(await ns.stalePods(web)).toHaveLength(1);

    await ns.sweep();
    await expectRollouts(ns, web, 1);
  });

  test('an undo and then the return of the old value, both before any pass', async ({ ns }) => {
    const { config, web } = await installWeb(ns);
    for (const [at, value] of ['good', 'bad'].entries()) {
      await ns.edit(config, { value });
      await expectRollouts(ns, web, at + 1);
    }
    await ns.idle();
    await ns.withoutAudit(async () => {
      await ns.kubectl(['rollout', 'undo', 'deployment/web']);
      await ns.rolledOut(web);
      await ns.edit(config, { value: 'good' });
    });
    expect(await ns.stalePods(web)).toHaveLength(1);

    await ns.sweep();
    await expectRollouts(ns, web, 4);
  });

  const ORDERS = {
    "the workload's notice first": (events) => events,
    "the source's notice first": (events) => events.toReversed(),
  };
  for (const [order, arrange] of Object.entries(ORDERS)) {
    for (const how of ['created', 'annotated']) {
      test(`a workload is ${how} and its source edited before any pass: ${order}`, async ({ ns }) => {
        const config = configMap('app', { value: 'a' });
        const web = deployment('web', { reads: [config], annotations: how === 'created' ? AUTO : {} });
        await ns.install(config, ...(how === 'created' ? [] : [web]));
        const events = await ns.withoutAudit(async () => {
          await (how === 'created' ? ns.apply(web) : ns.annotate(web, AUTO));
          await ns.current(web);
          await ns.edit(config, { value: 'b' });
        });
        expect(events.length).toBeGreaterThanOrEqual(2);
        for (const event of arrange(events)) {
          await ns.replay([event]);
          await ns.settled();
        }
        await expectRollouts(ns, web, 1);
      });
    }
  }

  test('an edit after a release has started its pods is not taken for part of it', async ({ ns }) => {
    const { config, web } = await installWeb(ns);
    await ns.pauseDelivery();
    await setImage(ns, web, 'example.com/app:2');
    await ns.current(web);
    await ns.edit(config, { value: 'b' });
    await ns.resumeDelivery();
    await expectRollouts(ns, web, 2);
  });

  test(
    'a key that is removed after a release is seen, though it leaves no time and no notice',
    { tags: 'both-feeds' },
    async ({ ns }) => {
      const { config, web } = await installWeb(ns, {}, { value: 'a', extra: 'x' });
      await ns.withoutAudit(async () => {
        await setImage(ns, web, 'example.com/app:2');
        await ns.current(web);
        await ns.edit(config, { extra: null });
      });
      await ns.sweep();
      await expectRollouts(ns, web, 2);
    },
  );

  test('a value that is released and then put back before any pass still rolls', async ({ ns }) => {
    const { config, web } = await installWeb(ns);
    await ns.withoutAudit(async () => {
      await ns.edit(config, { value: 'b' });
      await setImage(ns, web, 'example.com/app:2');
      await ns.current(web);
      await ns.edit(config, { value: 'a' });
    });
    await ns.sweep();
    await expectRollouts(ns, web, 2);
  });

  // Only the time of its audit event can show that the key went after the pods had started.
  test('a late notice overturns an adoption', { tags: 'audit-only' }, async ({ ns }) => {
    const config = configMap('app', { value: 'a', extra: 'x' });
    const web = deployment('web', { reads: [config], annotations: {} });
    await ns.install(config, web);
    const late = await ns.withoutAudit(() => ns.edit(config, { extra: null }));
    await ns.annotate(web, AUTO);
    await reasonBecomes(ns, web, 'adopted');
    expect(await ns.stalePods(web)).toHaveLength(1);

    await ns.replay(late);
    await expectRollouts(ns, web, 1);
  });

  test(
    'a source that is recreated rolls with other data, and not with equal data',
    { tags: 'both-feeds' },
    async ({ ns }) => {
      const { config, web } = await installWeb(ns);
      await ns.remove(config);
      await reasonBecomes(ns, web, 'missing-config');
      await ns.create(config);
      await expectRollouts(ns, web, 0);

      await ns.remove(config);
      await ns.create(configMap('app', { value: 'b' }));
      await expectRollouts(ns, web, 1);
    },
  );

  test(
    'a missing required key blocks every restart, and its return lets one through',
    { tags: 'both-feeds' },
    async ({ ns }) => {
      const [config, other] = [configMap('app', { needed: '1', spare: '1' }), secret('other', { value: 'a' })];
      const web = deployment('web', { reads: [keyRef(config, 'needed'), other] });
      await ns.install(config, other, web);
      await ns.edit(config, { needed: null });
      await ns.edit(other, { value: 'b' });
      await ns.settled();
      expect(await ns.record(web)).toMatchObject({ verdict: 'wait', reason: 'missing-config' });
      expect(await eventsCome(ns, web, 'MissingConfig')).toEqual([
        expect.stringContaining('key needed of configmap/app'),
      ]);
      expect(await ns.rollouts(web)).toBe(0);

      await ns.edit(config, { needed: '1' });
      await expectRollouts(ns, web, 1);
    },
  );

  test('an optional source that appears rolls its readers, and its deletion does not', async ({ ns }) => {
    const config = configMap('app', { value: 'a' });
    const web = deployment('web', { reads: [envFrom(config, { optional: true })] });
    await ns.install(web);
    await ns.create(config);
    await expectRollouts(ns, web, 1);

    await ns.remove(config);
    await ns.sweep();
    expect(await ns.rollouts(web)).toBe(1);
  });

  test('a recreated immutable source rolls, with a warning about the nodes', async ({ ns }) => {
    const config = configMap('app', { value: 'a' }, { immutable: true });
    const web = deployment('web', { reads: [config] });
    await ns.install(config, web);
    await ns.remove(config);
    await ns.create({ ...config, data: { value: 'b' } });
    await expectRollouts(ns, web, 1);
    expect(await eventsCome(ns, web, 'ImmutableSource')).toEqual([expect.stringContaining('may keep the old data')]);
  });

  test('a garbled record is no record', async ({ ns }) => {
    const config = configMap('app', { value: 'a' });
    const web = deployment('web', { reads: [config], annotations: { ...AUTO, 'reroll/record': '{"version":1,"seq' } });
    await ns.install(config, web);
    expect(await ns.record(web)).toMatchObject({ reason: 'adopted' });
    await ns.edit(config, { value: 'b' });
    await expectRollouts(ns, web, 1);
  });

  test('a record from a later release restarts nothing, stays whole and is reported', async ({ ns }) => {
    const { config, web } = await installWeb(ns);
    await ns.annotate(web, { 'reroll/record': '{"version":3}' });
    await ns.edit(config, { value: 'b' });
    await ns.settled();
    expect(await eventsCome(ns, web, 'NewerRecord')).toHaveLength(1);
    expect(await ns.record(web)).toEqual({ version: 3 });
    expect(await ns.rollouts(web)).toBe(0);
  });

  test('with no feed, the schedule alone rolls an edit, and a new key restarts nothing', async ({
    ownStack,
    namespace,
  }) => {
    const stack = await ownStack({ audit: false, settings: { feed: 'none', sweepEvery: '2s' } });
    const ns = await namespace({ stack });
    const { config, web } = await installWeb(ns);
    const { key } = await reasonBecomes(ns, web, 'adopted');
    await ns.edit(config, { value: 'b' });
    await expectRollouts(ns, web, 1);

    await ns.remove({ apiVersion: 'v1', kind: 'Secret', metadata: { namespace: 'reroll-system', name: 'reroll-key' } });
    // A function keeps the key for minutes, so start fresh ones.
    await stack.functions.kill('reconcile');
    await until('a record under the new key', async () => (await ns.record(web)).key !== key);
    await expectRollouts(ns, web, 1);
    await ns.edit(config, { value: 'c' });
    await expectRollouts(ns, web, 2);
  });
});
