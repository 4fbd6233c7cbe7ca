import { describe, expect } from 'vitest';
import { RECORD } from '../../src/model/names.ts';
import hashes from '../fixtures/vectors/reloader-hashes.json' with { type: 'json' };
import { test } from '../support/e2e.ts';
import {
  configMap,
  daemonSet,
  deployment,
  envFrom,
  keyRef,
  projected,
  secret,
  statefulSet,
  volume,
} from '../support/objects.ts';
import { inOneQuietPeriod } from '../support/scenes.ts';

const reload = (kind, names) => ({ [`${kind.toLowerCase()}.reloader.stakater.com/reload`]: names });

/** How often each has rolled, once Reroll has nothing more to do and all have current pods. */
async function rolled(ns, ...workloads) {
  await ns.settled();
  await ns.current(workloads);
  await ns.settled();
  return Promise.all(workloads.map(ns.rollouts));
}

describe.concurrent('an edit rolls the workloads that watch it', () => {
  test.for([
    ['ConfigMap', 'app-config', configMap],
    ['Secret', 'app-secret', secret],
  ])(
    "a %s named in an annotation, once each, with Reloader's variable and hash",
    { tags: 'both-feeds' },
    async ([kind, name, build], { ns }) => {
      const vector = hashes.find((one) => one.kind === kind && one.name === name);
      const source = build(name, { key: 'before' });
      const options = { annotations: reload(kind, name), reads: [source] };
      const workloads = [deployment('web', options), daemonSet('agent', options), statefulSet('db', options)];
      await ns.install(source, workloads);
      expect(await rolled(ns, ...workloads)).toEqual([0, 0, 0]);

      await ns.patch(source, { data: vector.data });
      expect(await rolled(ns, ...workloads)).toEqual([1, 1, 1]);
      for (const workload of workloads) {
        expect((await ns.get(workload)).spec.template.spec.containers[0].env).toEqual([
          { name: vector.envName, value: vector.sha1 },
        ]);
        const events = await ns.events(workload, 'Restarted');
        expect(events.map(({ message }) => message)).toEqual([expect.stringContaining(name)]);
      }
    },
  );

  test('the second name in a list with spaces and a trailing comma', async ({ ns }) => {
    const sources = ['one', 'two', 'three'].map((name) => configMap(name, { a: '1' }));
    const web = deployment('web', { annotations: reload('ConfigMap', 'one , two,  three,') });
    await ns.install(sources, web);
    await ns.edit(sources[1], { a: '2' });
    expect(await rolled(ns, web)).toEqual([1]);
  });

  test.for([
    ['ConfigMap', configMap],
    ['Secret', secret],
  ])('a %s under auto, however it is read', { tags: 'both-feeds' }, async ([, build], { ns }) => {
    const source = build('app', { a: '1' });
    const workloads = [
      deployment('by-volume', { reads: [volume(source)] }),
      deployment('by-projection', { reads: [projected(source)] }),
      deployment('by-env-from', { reads: [envFrom(source)] }),
      deployment('by-key', { reads: [keyRef(source, 'a')] }),
      deployment('by-init-key', { initReads: [keyRef(source, 'a')] }),
      deployment('by-init-volume', { initReads: [volume(source)] }),
    ];
    await ns.install(source, workloads);
    await ns.edit(source, { a: '2' });
    expect(await rolled(ns, ...workloads)).toEqual([1, 1, 1, 1, 1, 1]);
  });

  test('one byte of binaryData', async ({ ns }) => {
    // Neither is UTF-8, so as text the two would be equal.
    const binaryData = (last) => ({ blob: Buffer.from([0, 1, last]).toString('base64') });
    const config = configMap('app', undefined, { binaryData: binaryData(0xfe) });
    const web = deployment('web', { reads: [volume(config)] });
    await ns.install(config, web);
    await ns.patch(config, { binaryData: binaryData(0xff) });
    expect(await rolled(ns, web)).toEqual([1]);
  });

  test('only the reader of the key that changed', { tags: 'both-feeds' }, async ({ ns }) => {
    const config = configMap('app', { a: '1', b: '1' });
    const readers = ['a', 'b'].map((key) => deployment(`reads-${key}`, { reads: [keyRef(config, key)] }));
    await ns.install(config, readers);
    await ns.edit(config, { a: '2' });
    expect(await rolled(ns, ...readers)).toEqual([1, 0]);
  });

  test('an optional key that appears, then a required one of the same source', async ({ ns }) => {
    const config = configMap('app', { a: '1' });
    const web = deployment('web', { reads: [keyRef(config, 'a'), keyRef(config, 'b', { optional: true })] });
    await ns.install(config, web);
    await ns.edit(config, { b: '1' });
    expect(await rolled(ns, web)).toEqual([1]);
    await ns.edit(config, { a: '2' });
    expect(await rolled(ns, web)).toEqual([2]);
  });

  test('once for three sources edited within the quiet period', { tags: 'both-feeds' }, async ({ ns }) => {
    const sources = [configMap('one', { a: '1' }), configMap('two', { b: '1' }), secret('three', { c: '1' })];
    const web = deployment('web', { reads: sources });
    await ns.install(sources, web);
    await inOneQuietPeriod(ns, web, async () => {
      for (const source of sources) {
        await ns.edit(source, { added: source.metadata.name });
        // Each edit has a pass of its own, so that it is the quiet period that joins them, and not a batch.
        await ns.settled({ horizon: 0 });
      }
      expect(await ns.record(web)).toMatchObject({ reason: 'quiet' });
      expect(await ns.rollouts(web)).toBe(0);
    });
    expect(await rolled(ns, web)).toEqual([1]);
  });

  test('all under autoReloadAll, but for a workload, a Namespace and a source that opted out', async ({
    namespaces,
  }) => {
    const [ns, optedOut] = await namespaces(2, { settings: { autoReloadAll: true } });
    const OFF = { 'reloader.stakater.com/auto': 'false' };
    await optedOut.annotate(optedOut.object, OFF);
    const config = configMap('app', { a: '1' });
    const ignored = configMap('ignored', { a: '1' }, { annotations: { 'reloader.stakater.com/ignore': 'true' } });
    const plain = deployment('plain', { annotations: {}, reads: [config] });
    const others = [
      deployment('off', { annotations: OFF, reads: [config] }),
      deployment('reads-ignored', { annotations: {}, reads: [ignored] }),
    ];
    await Promise.all([ns.install(config, ignored, plain, others), optedOut.install(config, plain)]);

    await optedOut.edit(config, { a: '2' });
    for (const source of [ignored, config]) await ns.edit(source, { a: '2' });
    expect(await rolled(ns, plain)).toEqual([1]);
    await optedOut.settled();
    expect(await Promise.all([...others.map(ns.rollouts), optedOut.rollouts(plain)])).toEqual([0, 0, 0]);
  });
});

describe.concurrent('no harm', () => {
  test(
    'nothing rolls for a label, equal bytes, a dry run, or the same name in another namespace',
    { tags: 'both-feeds' },
    async ({ namespaces }) => {
      const [ns, other] = await namespaces(2);
      const config = configMap('app', { a: '1' });
      const web = deployment('web', { reads: [config] });
      await Promise.all([ns.install(config, web), other.install(config)]);

      await ns.patch(config, { metadata: { labels: { team: 'shop' } } });
      await ns.replace(config);
      await ns.kubectl(['patch', 'configmap/app', '--dry-run=server', '-p', '{"data":{"a":"2"}}']);
      await other.edit(config, { a: '2' });
      await other.settled();
      expect(await rolled(ns, web)).toEqual([0]);

      await ns.edit(config, { a: '2' });
      expect(await rolled(ns, web)).toEqual([1]);
    },
  );

  test('only the record and the stamp differ, on a workload with a native sidecar and rare fields', async ({ ns }) => {
    const config = configMap('app-config', { key: 'before' });
    const podSpec = {
      initContainers: [{ name: 'sidecar', image: 'example.com/proxy:1', restartPolicy: 'Always' }],
      hostUsers: false,
      resourceClaims: [{ name: 'gpu', resourceClaimTemplateName: 'gpu' }],
      securityContext: { supplementalGroupsPolicy: 'Strict', appArmorProfile: { type: 'RuntimeDefault' } },
    };
    const web = deployment('web', { reads: [keyRef(config, 'key')], podSpec, podAnnotations: { note: 'kept' } });
    web.spec.template.spec.containers[0].resizePolicy = [{ resourceName: 'cpu', restartPolicy: 'NotRequired' }];
    await ns.install(config, web);
    const before = await ns.get(web);
    expect(before.spec.template.spec).toMatchObject(podSpec);

    await ns.edit(config, { key: 'value' });
    expect(await rolled(ns, web)).toEqual([1]);
    const after = await ns.get(web);
    const vector = hashes.find(({ name }) => name === 'app-config');
    before.spec.template.spec.containers[0].env.push({ name: vector.envName, value: vector.sha1 });
    expect(after.spec).toEqual(before.spec);
    expect(after.metadata.labels).toEqual(before.metadata.labels);
    const expected = { [RECORD]: expect.any(String), 'deployment.kubernetes.io/revision': '2' };
    expect(after.metadata.annotations).toEqual({ ...web.metadata.annotations, ...expected });
  });
});

test('a bad message is dead-lettered with its reason, while its batch goes on', async ({ stack, ns }) => {
  const config = configMap('app', { a: '1' });
  const web = deployment('web', { reads: [config] });
  await ns.install(config, web);
  await ns.withoutAudit(() => ns.edit(config, { a: '2' }));

  const good = { version: 1, scope: 'namespace', cluster: ns.cluster, namespace: ns.name };
  const bad = [
    [`<${ns.name}>`, 'not a notice: not JSON'],
    [JSON.stringify({ ...good, version: 2 }), 'not a notice: version'],
    [JSON.stringify({ ...good, namespace: `../${ns.name}` }), 'not a notice: namespace'],
    [JSON.stringify({ ...good, cluster: 'nobody' }), 'unknown cluster: nobody'],
  ];
  const bodies = [...bad.map(([body]) => body), JSON.stringify(good)];
  const Records = bodies.map((body, at) => ({ messageId: `${at}`, receiptHandle: `${at}`, body }));
  expect(await stack.functions.invoke('reconcile', { Records })).toEqual({ batchItemFailures: [] });

  const letters = await stack.queue.deadLetters();
  for (const [body, reason] of bad) {
    const reasons = letters.filter((letter) => letter.body === body).map(({ attributes }) => attributes.reason);
    expect(reasons).toEqual([expect.stringContaining(reason)]);
  }
  expect(await rolled(ns, web)).toEqual([1]);
});
