import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { stringify } from 'yaml';
import { startApiProxy } from '../support/api-proxy.ts';
import { FEED, test, until } from '../support/e2e.ts';
import { uniqueName } from '../support/namespace.ts';
import { configMap, deployment, secret, statefulSet } from '../support/objects.ts';
import {
  eventsCome,
  expectRollouts,
  inOneQuietPeriod,
  installWeb,
  nextSecond,
  reasonBecomes,
} from '../support/scenes.ts';

async function installChart(ns, firstValue) {
  const dir = join(ns.stack.dir, `chart-${ns.name}`);
  const config = configMap('app', { value: '{{ .Values.value }}' });
  const web = deployment('web', { reads: [config], image: 'example.com/app:{{ .Values.tag }}' });
  await mkdir(join(dir, 'templates'), { recursive: true });
  await writeFile(join(dir, 'Chart.yaml'), stringify({ apiVersion: 'v2', name: 'web', version: '1.0.0' }));
  await writeFile(join(dir, 'templates/all.yaml'), [config, web].map((object) => stringify(object)).join('---\n'));
  const upgrade = (value, tag) => ns.helm(['upgrade', '--install', 'web', dir, '--set', `value=${value},tag=${tag}`]);
  await upgrade(firstValue, 1);
  await expectRollouts(ns, web, 0);
  return { config, web, release: (value, tag) => inOneQuietPeriod(ns, web, () => upgrade(value, tag)) };
}

describe.concurrent('no restart is needless', () => {
  test('connecting a cluster restarts nothing, and reports what is doubtful', async ({ namespace }) => {
    const name = uniqueName();
    const unconnected = await namespace({ name, labels: { 'test.reroll/guest': 'true' } });
    const [old, edited] = [configMap('old', { value: 'a' }), configMap('edited', { value: 'a' })];
    const all = Array.from({ length: 50 }, (_, at) => deployment(`web-${at}`, { reads: [at < 5 ? edited : old] }));
    await unconnected.install(old, edited, ...all);
    await unconnected.edit(edited, { value: 'b' });
    await unconnected.flush();

    const ns = await namespace({ name, settings: {} });
    await ns.sweep();
    await ns.sweep();
    const records = await Promise.all(all.map((web) => ns.record(web)));
    expect(records.map(({ reason }) => reason)).toEqual(all.map((_, at) => (at < 5 ? 'doubtful' : 'adopted')));
    expect(await ns.list('apps/v1', 'ReplicaSet')).toHaveLength(50);
    expect((await ns.events()).map(({ reason }) => reason)).toEqual(Array(5).fill('StalePods'));
  });

  for (const order of ['source first', 'workload first']) {
    test(
      `a source and its workload applied together make one ReplicaSet: ${order}`,
      { tags: 'both-feeds' },
      async ({ ns }) => {
        const config = configMap('app', { value: 'a' });
        const web = deployment('web', { reads: [config] });
        await ns.install(order === 'source first' ? [config, web] : [web, config]);
        await ns.sweep();
        await expectRollouts(ns, web, 0);
      },
    );
  }

  for (const seen of [true, false]) {
    test(`a required Secret that appears late restarts nothing, ${seen ? 'after' : 'before'} a pass`, async ({
      ns,
    }) => {
      const password = secret('db', { password: 'a' });
      const web = deployment('web', { reads: [password] });
      if (!seen) await ns.pauseDelivery();
      await ns.apply(web);
      if (seen) await reasonBecomes(ns, web, 'missing-config');
      const [pod] = await until('a pod', async () => (await ns.pods(web)).length > 0 && ns.pods(web));
      await until('the pod to have waited', () => Date.now() > Date.parse(pod.metadata.creationTimestamp) + 5000);
      await ns.create(password);
      await ns.resumeDelivery();
      await expectRollouts(ns, web, 0);
      expect(await ns.record(web)).toMatchObject({ reason: seen ? 'current' : 'adopted' });
    });
  }

  test(
    'a helm upgrade of config and image is one rollout, and so is its rollback',
    { tags: 'both-feeds' },
    async ({ ns }) => {
      const { web, release } = await installChart(ns, 'a');
      await release('b', 2);
      await expectRollouts(ns, web, 1);
      await inOneQuietPeriod(ns, web, () => ns.helm(['rollback', 'web']));
      await expectRollouts(ns, web, 2);
      expect(await ns.saw(web)).toEqual([{ 'configmap/app': { value: 'a' } }]);
      expect(await ns.events(web, 'Restarted')).toEqual([]);
    },
  );

  test('putting the old value back after a release rolls, though the stamp repeats', async ({ ns }) => {
    const { config, web, release } = await installChart(ns, 'first');
    await release('a', 1);
    await expectRollouts(ns, web, 1);
    await release('b', 2);
    await expectRollouts(ns, web, 2);
    const stamps = async () => (await ns.get(web)).spec.template.spec.containers[0].env;
    const before = await stamps();

    await ns.edit(config, { value: 'a' });
    await expectRollouts(ns, web, 3);
    expect(before).toHaveLength(1);
    expect(await stamps()).toEqual(before);
  });

  for (const build of [deployment, statefulSet]) {
    const config = configMap('app', { value: 'a' });
    const web = build('web', { reads: [config] });

    test(`rollout undo after a finished restart stands: ${web.kind}`, { tags: 'both-feeds' }, async ({ ns }) => {
      await ns.install(config, web);
      await ns.edit(config, { value: 'b' });
      await expectRollouts(ns, web, 1);
      await ns.kubectl(['rollout', 'undo', `${web.kind}/web`]);
      await ns.settled();
      await ns.sweep();
      await expectRollouts(ns, web, 2);
      expect((await ns.get(web)).spec.template.spec.containers[0].env).toBeUndefined();
      expect(await ns.events(web, 'Restarted')).toHaveLength(1);
    });

    test(
      `rollout undo in mid-rollout stands, and the stale pods are reported: ${web.kind}`,
      { tags: 'both-feeds' },
      async ({ ns }) => {
        const pair = build('web', { reads: [config], spec: { replicas: 2 } });
        await ns.install(config, pair);
        await ns.edit(config, { value: 'never-ready' });
        await until('a pod with the bad value', async () => JSON.stringify(await ns.saw(pair)).includes('never-ready'));
        await ns.withNotice(() => ns.kubectl(['rollout', 'undo', `${web.kind}/web`]));
        await reasonBecomes(ns, pair, 'stamp-reverted');
        await ns.sweep();
        expect(await ns.rollouts(pair)).toBe(2);
        expect(await ns.events(pair, 'Restarted')).toHaveLength(1);
        // A StatefulSet's undo only removes fields, which leaves no manager for a watch to name.
        const who = FEED === 'watch' && web.kind === 'StatefulSet' ? 'another manager' : 'kubectl';
        expect(await eventsCome(ns, pair, 'StampReverted')).toEqual([expect.stringMatching(`${who}.*stale pods`)]);
      },
    );
  }

  test(
    'kubectl replace strips record and stamp again and again, and Reroll adds no rollout',
    { tags: 'both-feeds' },
    async ({ ns }) => {
      const { config, web } = await installWeb(ns);
      await ns.edit(config, { value: 'b' });
      await expectRollouts(ns, web, 1);
      for (let times = 0; times < 3; times++) {
        await ns.kubectl(['replace', '-f', '-'], { input: JSON.stringify(web) });
        await expectRollouts(ns, web, 2);
        expect(await ns.record(web)).toBeDefined();
      }
      expect(await ns.events(web, 'Restarted')).toHaveLength(1);
    },
  );

  test('a Deployment that a person paused is stamped and never resumed', async ({ ns }) => {
    const { config, web } = await installWeb(ns);
    await ns.patch(web, { spec: { paused: true } });
    await ns.edit(config, { value: 'b' });
    expect((await reasonBecomes(ns, web, 'restarted')).message).toContain('it is paused');
    await ns.sweep();
    const { spec } = await ns.get(web);
    expect(spec.paused).toBe(true);
    expect(spec.template.spec.containers[0].env).toMatchObject([{ name: 'STAKATER_APP_CONFIGMAP' }]);

    await ns.patch(web, { spec: { paused: false } });
    await expectRollouts(ns, web, 1);
  });

  test('a value that comes back before the restart cancels it', async ({ ns }) => {
    const { config, web } = await installWeb(ns);
    await ns.annotate(web, { 'reroll/hold': 'true' });
    await nextSecond();
    await ns.edit(config, { value: 'b' });
    await reasonBecomes(ns, web, 'hold');
    await ns.edit(config, { value: 'a' });
    await ns.annotate(web, { 'reroll/hold': null });
    await expectRollouts(ns, web, 0);
  });

  test('a sweep of an unchanged namespace writes nothing and reads only what is read', async ({
    stack,
    namespace,
    onTestFinished,
  }) => {
    const proxy = await startApiProxy(stack.planes.local);
    onTestFinished(proxy.stop);
    const ns = await namespace({ address: proxy.address });
    await ns.apply(Array.from({ length: 20 }, (_, at) => secret(`unrelated-${at}`, { value: 'x' })));
    const { config } = await installWeb(ns);
    await ns.install(deployment('second', { reads: [config] }));
    await ns.patch(config, { metadata: { labels: { team: 'a' } } });
    await ns.settled();

    proxy.requests.length = 0;
    await ns.send({ sweep: { at: new Date().toISOString() } });
    await ns.settled();
    const inside = proxy.requests.filter(({ path }) => path.includes(`/namespaces/${ns.name}/`));
    expect(inside.map(({ method, path }) => `${method} ${path.split(`${ns.name}/`)[1]}`).sort()).toEqual([
      'GET configmaps/app',
      'GET daemonsets',
      'GET deployments',
      'GET statefulsets',
    ]);
  });
});
