import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe } from 'vitest';
import { inLaterSecond } from '../../src/model/duration.ts';
import { startApiProxy } from '../support/api-proxy.ts';
import { startBareCluster } from '../support/bare-cluster.ts';
import { kubeconfigOf, reroll, steady, viewerOf } from '../support/cli.ts';
import { test, until } from '../support/e2e.ts';
import { AUTO, configMap, daemonSet, deployment, keyRef, secret, statefulSet, volume } from '../support/objects.ts';
import { observe } from '../support/observe.ts';

async function plan(kubeconfig, ...args) {
  const { code, stdout, stderr } = await reroll(['plan', ...args], { env: { KUBECONFIG: kubeconfig } });
  if (code !== 0 || stderr !== '') throw new Error(`exit code ${code}: ${stderr}`);
  return steady(stdout);
}

describe('reroll plan, on a cluster that has nothing of Reroll', () => {
  let cluster;

  beforeAll(async () => {
    cluster = await startBareCluster();
    const [shop, mail] = [cluster.admin('shop'), cluster.admin('mail')];
    await shop.apply(['shop', 'mail'].map((name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })));
    const [config, flags] = [configMap('app', { color: 'red', size: 'm' }), configMap('flags-a', { on: '1' })];
    const [db, relay] = [secret('db', { password: 'old-value' }), configMap('relay', { host: 'a' })];
    const running = [
      deployment('web', { reads: [keyRef(config, 'color'), db] }),
      statefulSet('store', { annotations: { 'configmap.reloader.stakater.com/reload': 'flags-.*,absent' } }),
      deployment('typo', { reads: [config], annotations: { 'reloader.stakater.com/autp': 'true' } }),
    ];
    await shop.apply(config, flags, db, running);
    const wave = { 'wave.pusher.com/update-on-config-change': 'true', 'reroll/window': 'at night' };
    const agent = daemonSet('agent', { reads: [volume(relay)], annotations: wave });
    await mail.apply(relay, agent, deployment('plain', { reads: [relay], annotations: {} }));
    await mail.apply(deployment('sender', { reads: [keyRef(relay, 'port')] }));
    await observe(shop, 'shop').current(running);
    await observe(mail, 'mail').current(agent);
    const started = Date.now();
    await until('the next second', () => inLaterSecond(Date.now(), started));
    await shop.edit(db, { password: 'new-value' });
  });
  afterAll(() => cluster?.stop());

  test('shows what would be managed, what looks stale and what is wrong, by reading alone', async ({ expect }) => {
    const proxy = await startApiProxy(cluster.plane);
    const kubeconfig = join(cluster.dir, 'through-proxy');
    const { token, certificate } = cluster.plane;
    await writeFile(kubeconfig, JSON.stringify(kubeconfigOf({ ...proxy.address, certificate }, { token })));
    const text = await plan(kubeconfig, '-A').finally(proxy.stop);

    expect(text).toMatchInlineSnapshot(`
      "NAMESPACE  WORKLOAD           STATE           WATCHES
      mail       daemonset/agent    adopted         configmap/relay
      mail       deployment/sender  missing-config  configmap/relay (port)
      shop       deployment/web     doubtful        configmap/app (color)
                                                    secret/db
      shop       statefulset/store  adopted         configmap/absent [missing]
                                                    configmap/flags-a

      To look at
        deployment/sender in mail: restarts are blocked, as new pods could not start: key port of configmap/relay is missing
        deployment/web in shop: doubtful: secret/db was written after the pods started, but before Reroll could see what changed, so they may be stale

      Warnings
        daemonset/agent in mail: reroll/window: expected a window such as Mon-Fri 02:00-04:00 Europe/Berlin, not "at night"; restarts wait
        deployment/typo in shop: reloader.stakater.com/autp: there is no such annotation; did you mean reloader.stakater.com/auto?

      Reroll would manage 4 of 6 workloads in the cluster (2 adopted, 1 doubtful, 1 missing-config), and restart none now.
      "
    `);
    expect(new Set(proxy.requests.map(({ method }) => method))).toEqual(new Set(['GET']));
  });

  test('prints JSON, with no value of a Secret in it', async ({ expect }) => {
    const text = await plan(cluster.plane.kubeconfig, '-n', 'shop', '-o', 'json');
    const { workloads, ...rest } = JSON.parse(text);

    expect(workloads.map(({ workload, reason }) => `${workload} ${reason}`)).toEqual([
      'deployment/typo unmanaged',
      'deployment/web doubtful',
      'statefulset/store adopted',
    ]);
    expect({ ...rest, web: workloads[1] }).toMatchInlineSnapshot(`
      {
        "connected": false,
        "context": "local",
        "namespace": "shop",
        "notes": [],
        "settingsFrom": "defaults",
        "version": 1,
        "web": {
          "managed": true,
          "message": "doubtful: secret/db was written after the pods started, but before Reroll could see what changed, so they may be stale",
          "namespace": "shop",
          "planned": false,
          "reason": "doubtful",
          "refusal": null,
          "sources": [
            {
              "keys": [
                "color",
              ],
              "note": null,
              "optional": false,
              "rule": "auto",
              "source": "configmap/app",
              "state": "present",
              "unreadKeys": [
                "size",
              ],
              "watched": true,
              "writtenAt": "TIME",
            },
            {
              "keys": null,
              "note": null,
              "optional": false,
              "rule": "auto",
              "source": "secret/db",
              "state": "present",
              "unreadKeys": [],
              "watched": true,
              "writtenAt": "TIME",
            },
          ],
          "until": null,
          "verdict": "record",
          "warnings": [],
          "workload": "deployment/web",
        },
      }
    `);
    expect(text).not.toMatch(/-value|LXZhbHVl/);
  });

  test('tries settings out', async ({ expect }) => {
    const file = join(cluster.dir, 'settings.yaml');
    await writeFile(file, 'autoReloadAll: true\nignoreNamespaces: [shop]\nkinds: [Deployment, Rollout]\n');

    expect(await plan(cluster.plane.kubeconfig, '-A', '--settings', file)).toMatchInlineSnapshot(`
      "NAMESPACE  WORKLOAD           STATE           WATCHES
      mail       deployment/plain   adopted         configmap/relay
      mail       deployment/sender  missing-config  configmap/relay (port)

      To look at
        deployment/sender in mail: restarts are blocked, as new pods could not start: key port of configmap/relay is missing

      Reroll would manage 2 of 2 workloads in the cluster (1 adopted, 1 missing-config), and restart none now.
      The cluster has no rollouts.argoproj.io, so they are left out.
      "
    `);
    expect(await plan(cluster.plane.kubeconfig, '-n', 'shop', '--settings', file)).toMatchInlineSnapshot(`
      "There is no workload to look at in shop. -A looks at every namespace.
      The settings leave out the namespace shop.
      "
    `);
  });

  test("looks at the context's namespace, and says what the user's permissions hide", async ({ expect }) => {
    expect(await plan(cluster.plane.kubeconfig)).toMatchInlineSnapshot(`
      "There is no workload to look at in default. -A looks at every namespace.
      "
    `);
    expect(await plan(await viewerOf(cluster.plane, cluster.admin('shop'), 'shop'))).toMatchInlineSnapshot(`
      "WORKLOAD           STATE    WATCHES
      deployment/web     adopted  configmap/app (color)
                                  secret/db
      statefulset/store  adopted  configmap/absent [missing]
                                  configmap/flags-a

      Warnings
        deployment/typo: reloader.stakater.com/autp: there is no such annotation; did you mean reloader.stakater.com/auto?

      Reroll would manage 2 of 3 workloads in shop (2 adopted), and restart none now.
      You may not read secret/db, so pods that are stale by that alone may not show.
      "
    `);
  });

  test('agrees with explain', async ({ expect }) => {
    const { stdout } = await reroll(['explain', 'deploy/web', '-n', 'shop', '--kubeconfig', cluster.plane.kubeconfig]);
    expect(steady(stdout)).toMatchInlineSnapshot(`
      "Workload:  deployment/web in shop
      Reason:    doubtful
      Message:   doubtful: secret/db was written after the pods started, but before Reroll could see what changed, so they may be stale

      Watches
        configmap/app, by auto
          Keys:     color (not read, so not watched: size)
          Written:  TIME
        secret/db, by auto
          Keys:     all
          Written:  TIME

      The cluster is not connected to Reroll, so nothing restarts.
      "
    `);
  });
});

test('plan and explain stay readable for a chart with dozens of optional references', async ({ ns, expect }) => {
  const keys = Array.from({ length: 48 }, (_, at) => `server.connection.status.cache.${at + 10}`);
  const params = configMap('cmd-params', { [keys[0]]: '1', 'controller.log.level': 'info' });
  const optional = { optional: true };
  const reads = [
    ...keys.map((key) => keyRef(params, key, optional)),
    volume(configMap('styles', {}), optional),
    volume(secret('dex-tls', {}), { ...optional, keys: ['ca.crt', 'tls.crt'] }),
    keyRef(secret('redis', {}), 'auth'),
    keyRef(secret('redis', {}), 'username', optional),
  ];
  await ns.apply(params, deployment('server', { reads, spec: { replicas: 0 } }));

  const [table] = (await plan(ns.kubeconfig, '-n', ns.name)).split('\n\n');
  expect(table).toMatchInlineSnapshot(`
    "WORKLOAD           STATE           WATCHES
    deployment/server  missing-config  configmap/cmd-params (48 keys)
                                       secret/redis [missing]
                                       configmap/styles [missing, optional]
                                       secret/dex-tls [missing, optional]"
  `);
  const { stdout } = await reroll(['explain', 'deploy/server', '-n', ns.name, '--kubeconfig', ns.kubeconfig]);
  const [watches] = stdout.match(/^Watches\n( .*\n)+/m);
  expect(Math.max(...watches.split('\n').map(({ length }) => length))).toBeLessThanOrEqual(120);
  expect(watches.match(/server\.connection[\w.]+/g)).toEqual(keys);
  expect(watches).toMatch(/Not watched: +controller\.log\.level\n.*\n +Note: +47 optional keys are not set/);
});

test('reroll plan predicts what the next sweep does', async ({ ns, expect }) => {
  const config = configMap('app', { color: 'red', size: 'm' });
  const annotations = { ...AUTO, 'reroll/quiet-period': '0s' };
  const workloads = [
    deployment('held', { reads: [config], annotations: { ...annotations, 'reroll/hold': 'true' } }),
    deployment('other', { reads: [keyRef(config, 'size')], annotations }),
    deployment('web', { reads: [keyRef(config, 'color')], annotations }),
  ];
  await ns.install(config, workloads);
  await ns.withoutAudit(() => ns.edit(config, { color: 'blue' }));

  expect(await plan(ns.kubeconfig, '-n', ns.name, '--id', 'local', '--local', ns.stack.dir)).toMatchInlineSnapshot(`
    "WORKLOAD          STATE       WATCHES
    deployment/held   hold        configmap/app
    deployment/other  adopted     configmap/app (size)
    deployment/web    to restart  configmap/app (color)

    To look at
      deployment/held: held by its reroll/hold
      deployment/web: would restart for a change of configmap/app

    Reroll would manage 3 of 3 workloads in shop (1 adopted, 1 hold, 1 to restart).
    "
  `);
  expect(await plan(await viewerOf(ns.stack.planes.local, ns, ns.name))).toMatchInlineSnapshot(`
    "WORKLOAD          STATE    WATCHES
    deployment/held   adopted  configmap/app
    deployment/other  adopted  configmap/app (size)
    deployment/web    adopted  configmap/app (color)

    Reroll would manage 3 of 3 workloads in shop (3 adopted), and restart none now.
    This is under the default settings. For the cluster's own, give --settings or --id.
    You may not read the fingerprint key, so a change that Reroll has yet to see does not show.
    "
  `);
  await ns.sweep();
  await ns.current(workloads[2]);
  expect(await Promise.all(workloads.map(ns.rollouts))).toEqual([0, 0, 1]);
});
