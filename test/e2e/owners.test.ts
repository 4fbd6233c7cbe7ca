// Workloads and pods that another controller looks after.
import { describe, expect } from 'vitest';
import { RECORD } from '../../src/model/names.ts';
import { reroll } from '../support/cli.ts';
import { test, until } from '../support/e2e.ts';
import { AUTO, configMap, deployment, ownedBy, podTemplate, statefulSet } from '../support/objects.ts';
import {
  defineKind,
  definitionOf,
  expectRollouts,
  isReady,
  podUids,
  reasonBecomes,
  sweepOnce,
  warningsCome,
  watchObject,
} from '../support/scenes.ts';

const config = configMap('app', { value: 'a' });

describe.concurrent('eviction for a custom resource whose pods have the same labels as others', () => {
  const customKinds = [{ group: 'example.com', version: 'v1', resource: 'gadgets' }];
  const settings = { allowEviction: true, customKinds };
  const otherConfig = configMap('other', { value: 'a' });
  const specOf = (source) => ({
    replicas: 1,
    selector: { matchLabels: { app: 'gadget' } },
    template: podTemplate('gadget', { reads: [source] }),
  });
  const gadget = (name, source) => ({
    apiVersion: 'example.com/v1',
    kind: 'Gadget',
    metadata: { name, annotations: { ...AUTO, 'reroll/strategy': 'evict' } },
    spec: specOf(source),
  });
  const [edited, other] = [gadget('edited', config), gadget('other', otherConfig)];

  const childOf = (kind, { metadata: { name }, spec }) =>
    kind === 'Pod'
      ? { apiVersion: 'v1', kind, metadata: { ...spec.template.metadata, name }, spec: spec.template.spec }
      : { apiVersion: 'apps/v1', kind, metadata: { name }, spec };

  async function install(ns, childrenOf) {
    await defineKind(ns, edited);
    await ns.apply(config, otherConfig);
    const children = childrenOf(await ns.create(edited), await ns.create(other));
    await ns.apply(children);
    await until('both pods', async () => (await ns.pods(edited)).filter(isReady).length === 2);
    await ns.settled();
    return children;
  }

  test.for(['Pod', 'ReplicaSet', 'Deployment', 'StatefulSet'])(
    'takes only the pod of the %s that it owns',
    async (kind, { namespace }) => {
      const ns = await namespace({ settings });
      const [child] = await install(ns, (...owners) => owners.map((owner) => ownedBy(owner, childOf(kind, owner))));
      const othersPod = async () => (await ns.pods(other)).find(({ metadata }) => metadata.name.startsWith('other'));
      const { uid } = (await othersPod()).metadata;

      await ns.edit(config, { value: 'b' });
      await until('a pod with the new value', async () => {
        // As its operator would.
        if (!(await ns.get(child))) await ns.create(child);
        return (await ns.saw(edited)).some((saw) => saw?.['configmap/app']?.value === 'b');
      });
      expect((await othersPod())?.metadata.uid).toBe(uid);
      await reasonBecomes(ns, edited, 'rolled-out');
      expect((await othersPod())?.metadata.uid).toBe(uid);
      expect(await ns.stalePods(edited)).toEqual([]);
    },
  );

  test('takes none, and warns, where no owner reference leads to it', async ({ namespace }) => {
    const ns = await namespace({ settings });
    await install(ns, (...owners) => owners.map((owner) => childOf('Deployment', owner)));
    const before = await podUids(ns, edited);
    await ns.edit(config, { value: 'b' });
    expect(await warningsCome(ns, edited, 'StalePods')).toEqual([expect.stringContaining('owner')]);
    await sweepOnce(ns);
    expect(await podUids(ns, edited)).toEqual(before);
  });
});

describe.concurrent('a record that is stripped', () => {
  // The first record, and 5 more from each of the stack's 4 reconcile workers.
  const MOST_STRIPS = 1 + 5 * 4;

  test.for([
    ['Deployment', deployment],
    ['StatefulSet', statefulSet],
  ])('from a %s with no owner is put back only a few times', async ([, build], { ns, onTestFinished }) => {
    const web = build('web', { reads: [config] });
    await ns.install(config, web);

    const hasRecord = ({ metadata }) => RECORD in metadata.annotations;
    let strips = 0;
    const attempts = [];
    const strip = (live) => {
      if (!hasRecord(live)) return;
      const attempt = ns.patch(web, [{ op: 'remove', path: `/metadata/annotations/${RECORD.replace('/', '~1')}` }]);
      attempts.push(
        attempt.then(
          () => strips++,
          // It has gone already.
          () => undefined,
        ),
      );
    };
    onTestFinished(await watchObject(ns, web, strip));
    await until('the writes to stop', async () => {
      const before = (await Promise.all(attempts)).length;
      if (strips > MOST_STRIPS) return true;
      await ns.settled({ timeout: 3000 });
      return !hasRecord(await ns.get(web)) && attempts.length === before;
    });
    expect(strips).toBeLessThanOrEqual(MOST_STRIPS);
    expect(await warningsCome(ns, web, 'RecordStripped')).not.toEqual([]);

    await ns.edit(config, { value: 'b' });
    await ns.current(web);
    await ns.sweep();
    await expectRollouts(ns, web, 1);
  });

  test('is not reported of 12 owned workloads that are created while passes overlap', async ({ ns }) => {
    const owner = await ns.create(configMap('owner', {}));
    await ns.install(config);
    const all = Array.from({ length: 12 }, (_, at) => ownedBy(owner, deployment(`web-${at}`, { reads: [config] })));
    for (const web of all) {
      await ns.create(web);
      await ns.send({ sweep: { at: new Date().toISOString() } });
      await ns.send();
    }
    await ns.current(all);
    await ns.sweep();
    expect(await Promise.all(all.map(ns.record))).not.toContain(undefined);
    expect(await ns.events(undefined, 'RecordStripped')).toEqual([]);
  });
});

describe.concurrent("Flagger's primary", () => {
  test('is left alone though it has a copy of the reload annotation, and explain says why', async ({ ns }) => {
    const canary = { apiVersion: 'flagger.app/v1beta1', kind: 'Canary', metadata: { name: 'web' } };
    const definition = definitionOf(canary);
    definition.metadata.name = 'canaries.flagger.app';
    definition.spec.names.plural = 'canaries';
    await defineKind(ns, canary, definition);

    const annotations = { 'configmap.reloader.stakater.com/reload': 'app' };
    const copy = configMap('app-primary', config.data);
    const target = deployment('web', { reads: [config], annotations });
    const primary = ownedBy(await ns.create(canary), deployment('web-primary', { reads: [copy], annotations }));
    await ns.install(config, copy, target, primary);
    await ns.sweep();
    await ns.edit(config, { value: 'b' });
    await expectRollouts(ns, target, 1);
    await ns.sweep();
    expect(await ns.rollouts(primary)).toBe(0);
    expect(await ns.record(primary)).toBeUndefined();

    const where = ['-n', ns.name, '--kubeconfig', ns.kubeconfig];
    const { stdout } = await reroll(['explain', 'deployment/web-primary', ...where]);
    expect(stdout).toMatch(/^Reason: +unmanaged$/m);
    expect(stdout).toMatch(/^Message: .*Flagger/m);
  });
});
