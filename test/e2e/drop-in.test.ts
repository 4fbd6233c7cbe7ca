import { createHash } from 'node:crypto';
import { describe, expect } from 'vitest';
import { startApiProxy } from '../support/api-proxy.ts';
import { test, until } from '../support/e2e.ts';
import { uniqueName } from '../support/namespace.ts';
import { AUTO, configMap, daemonSet, deployment, envFrom, secret } from '../support/objects.ts';
import { eventsCome, expectRollouts, installWeb, reasonBecomes } from '../support/scenes.ts';

const RELOAD = 'configmap.reloader.stakater.com/reload';
const WAVE = { 'wave.pusher.com/update-on-config-change': 'true' };
const digest = (algorithm, text) => createHash(algorithm).update(text).digest('hex');

/** As Reloader writes it, with no precondition. */
const reloaderPatch = (ns, web, value) =>
  ns.api.request({
    method: 'PATCH',
    path: ns.pathOf(web),
    contentType: 'application/strategic-merge-patch+json',
    query: { fieldManager: 'Reloader' },
    body: {
      spec: {
        template: {
          spec: {
            containers: [
              { name: 'app', env: [{ name: 'STAKATER_APP_CONFIGMAP', value: digest('sha1', `value=${value}`) }] },
            ],
          },
        },
      },
    },
  });

describe.concurrent("Reloader's workloads", () => {
  test('a bad pattern warns once and leaves its neighbour alone', async ({ ns }) => {
    const config = configMap('app-1', { value: 'a' });
    const bad = deployment('bad', { annotations: { [RELOAD]: '(' } });
    const good = deployment('good', { annotations: { [RELOAD]: 'app-[0-9]+' } });
    await ns.install(config, bad, good);
    await ns.edit(config, { value: 'b' });
    await ns.sweep();
    await expectRollouts(ns, good, 1);
    expect(await ns.rollouts(bad)).toBe(0);
    expect(await ns.events(bad)).toMatchObject([
      { type: 'Warning', message: expect.stringContaining(`${RELOAD}: "("`) },
    ]);

    await ns.create(configMap('app-2', { value: 'a' }));
    await expectRollouts(ns, good, 2);
  });

  test('search needs match, an exclude list wins, and the pod template may carry the annotations', async ({ ns }) => {
    const matching = configMap('matching', { value: 'a' }, { annotations: { 'reloader.stakater.com/match': 'true' } });
    const plain = configMap('plain', { value: 'a' });
    const reads = [matching, plain];
    const searching = deployment('searching', { reads, annotations: { 'reloader.stakater.com/search': 'true' } });
    const excluding = deployment('excluding', {
      reads,
      annotations: { ...AUTO, 'configmaps.exclude.reloader.stakater.com/reload': 'matching' },
    });
    const onPod = deployment('on-pod', { reads, annotations: {}, podAnnotations: AUTO });
    await ns.install(matching, plain, searching, excluding, onPod);
    const counts = () => Promise.all([searching, excluding, onPod].map((one) => ns.rollouts(one)));

    await ns.edit(plain, { value: 'b' });
    await expectRollouts(ns, onPod, 1);
    expect(await counts()).toEqual([0, 1, 1]);
    await ns.edit(matching, { value: 'b' });
    await expectRollouts(ns, onPod, 2);
    expect(await counts()).toEqual([1, 1, 2]);
  });

  test('pause-period gathers edits into one rollout and never pauses the Deployment', async ({ ns }) => {
    const annotations = { ...AUTO, 'deployment.reloader.stakater.com/pause-period': '1h' };
    const { config, web } = await installWeb(ns, { annotations });
    await ns.edit(config, { value: 'b' });
    await reasonBecomes(ns, web, 'pause-period');
    await ns.edit(config, { value: 'c' });
    await ns.settled();
    expect((await ns.get(web)).spec.paused).toBeUndefined();
    expect(await ns.rollouts(web)).toBe(0);

    await ns.annotate(web, { 'deployment.reloader.stakater.com/pause-period': '1s' });
    await expectRollouts(ns, web, 1);
  });

  test('reloadOnDelete on and reloadOnCreate off, with a source selector', async ({ namespace }) => {
    const ns = await namespace({
      settings: { reloadOnDelete: true, reloadOnCreate: false, sourceSelector: 'reload=yes' },
    });
    const config = configMap('app', { value: 'a' }, { labels: { reload: 'yes' } });
    const unlabelled = secret('other', { value: 'a' });
    const web = deployment('web', { reads: [envFrom(config, { optional: true }), unlabelled] });
    await ns.install(unlabelled, web);
    await ns.edit(unlabelled, { value: 'b' });
    await ns.create(config);
    await ns.sweep();
    expect(await ns.rollouts(web)).toBe(0);

    await ns.remove(config);
    await expectRollouts(ns, web, 1);
  });

  test('CSI annotations get a warning, not silence', async ({ ns }) => {
    const web = deployment('web', { annotations: { 'secretproviderclass.reloader.stakater.com/auto': 'true' } });
    await ns.install(web);
    expect(await eventsCome(ns, web, 'Unsupported')).toEqual([expect.stringContaining('SecretProviderClass')]);
  });

  test("Reloader's stamp just before Reroll's makes one rollout", async ({ stack, namespace, onTestFinished }) => {
    let race;
    const proxy = await startApiProxy(stack.planes.local, async ({ method, body }) => {
      if (method !== 'PATCH' || !body.includes('STAKATER_')) return;
      await race?.();
      race = undefined;
    });
    onTestFinished(proxy.stop);
    const ns = await namespace({ address: proxy.address });
    const { config, web } = await installWeb(ns);
    race = () => reloaderPatch(ns, web, 'b');
    await ns.edit(config, { value: 'b' });
    await expectRollouts(ns, web, 1);
    expect(race).toBeUndefined();
    expect(await ns.events(web, 'Restarted')).toEqual([]);
  });

  test("Reloader's stamp just after Reroll's makes one rollout", async ({ ns }) => {
    const { config, web } = await installWeb(ns);
    await ns.edit(config, { value: 'b' });
    await eventsCome(ns, web, 'Restarted');
    await reloaderPatch(ns, web, 'b');
    await expectRollouts(ns, web, 1);
  });

  test('a kind that RBAC forbids gives one warning, and the others roll', async ({ namespace }) => {
    const ns = await namespace({ settings: {} });
    const { config, web } = await installWeb(ns);
    const agent = daemonSet('agent', { reads: [config] });
    await ns.install(agent);
    const [role] = await ns.list('rbac.authorization.k8s.io/v1', 'Role');
    const rules = role.rules
      .map((rule) => ({ ...rule, resources: rule.resources.filter((name) => name !== 'daemonsets') }))
      .filter(({ resources }) => resources.length > 0);
    await ns.patch(role, { rules });
    const as = `--as=system:serviceaccount:reroll-system:reroll-${ns.cluster}`;
    await until('the Role to be in force', () =>
      ns.kubectl(['auth', 'can-i', 'list', 'daemonsets', as]).then(
        () => false,
        () => true,
      ),
    );

    await ns.edit(config, { value: 'b' });
    await expectRollouts(ns, web, 1);
    await ns.sweep();
    expect(await ns.rollouts(agent)).toBe(0);
    expect(await ns.events(ns.object)).toMatchObject([
      { type: 'Warning', message: 'daemonsets.apps are not restarted: Reroll is forbidden to list them' },
    ]);
    expect(await ns.deadLetters()).toEqual([]);
  });

  test('an operator that rewrites its Deployment on every change gets few writes, and a warning', async ({ ns }) => {
    const owner = await ns.create(configMap('owner', {}));
    const config = configMap('app', { value: 'a' });
    const web = deployment('web', { reads: [config] });
    web.metadata.ownerReferences = [
      { apiVersion: 'v1', kind: 'ConfigMap', name: 'owner', uid: owner.metadata.uid, controller: true },
    ];
    await ns.install(config);
    await ns.install(web);
    expect(await ns.record(web)).toBeUndefined();

    let rewrites = 0;
    const stop = new AbortController();
    const operator = until('the test to end', async () => {
      const live = await ns.get(web);
      if (!live.metadata.annotations['reroll/record'] || live.status.observedGeneration < live.metadata.generation)
        return stop.signal.aborted;
      await ns.replace({ ...web, metadata: { ...web.metadata, resourceVersion: live.metadata.resourceVersion } });
      rewrites++;
      return false;
    });
    await ns.edit(config, { value: 'b' });
    await eventsCome(ns, web, 'Restarted');
    for (let sweeps = 0; sweeps < 3; sweeps++) await ns.sweep();
    await ns.idle();
    stop.abort();
    await operator;
    expect(rewrites).toBeLessThanOrEqual(4);
    expect(await ns.events(web, 'Restarted')).toHaveLength(1);
    expect(await eventsCome(ns, web, 'RecordStripped')).toEqual([expect.stringContaining('ConfigMap/owner')]);
  });
});

describe.concurrent("Wave's workloads", () => {
  test("an opted-in workload is adopted, and an edit stamps Wave's hash", async ({ ns }) => {
    const { config, web } = await installWeb(ns, { annotations: WAVE });
    expect(await ns.rollouts(web)).toBe(0);
    await ns.edit(config, { value: 'b' });
    await expectRollouts(ns, web, 1);
    const { metadata, spec } = (await ns.get(web)).spec.template;
    const hash = digest('sha256', '{"configMaps":{"app":{"value":"Yg=="}},"secrets":{}}');
    expect(metadata.annotations).toEqual({ 'wave.pusher.com/config-hash': hash });
    expect(spec.containers[0].env).toBeUndefined();
  });

  test(
    'an extra source rolls from a shared namespace without a sweep, and is refused from another',
    { tags: 'both-feeds' },
    async ({ namespace }) => {
      const [shared, closed] = await Promise.all([namespace({ name: uniqueName('shared') }), namespace()]);
      const authority = configMap('ca', { value: 'a' });
      await Promise.all([shared.apply(authority), closed.apply(authority)]);
      const ns = await namespace({ settings: { sharedNamespaces: [shared.name] } });
      const reading = (name, from) =>
        deployment(name, { annotations: { ...WAVE, 'wave.pusher.com/extra-configmaps': `${from.name}/ca` } });
      const [inside, outside] = [reading('inside', shared), reading('outside', closed)];
      await ns.install(inside, outside);

      await Promise.all([shared.edit(authority, { value: 'b' }), closed.edit(authority, { value: 'b' })]);
      await expectRollouts(ns, inside, 1);
      await ns.sweep();
      expect(await ns.rollouts(outside)).toBe(0);
      expect(await eventsCome(ns, outside, 'BadAnnotation')).toEqual([
        expect.stringContaining('is not in sharedNamespaces'),
      ]);
    },
  );
});
