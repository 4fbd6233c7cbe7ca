import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { toolPath } from '../../scripts/launcher/tools.js';
import { startBareCluster } from '../support/bare-cluster.ts';
import { reroll, viewerOf } from '../support/cli.ts';
import { AUTO, configMap, cronJob, deployment, job, keyRef, secret, volume } from '../support/objects.ts';
import { run } from '../support/run.ts';

const RELOADER = 'ghcr.io/stakater/reloader:v1.4.20';
const WAVE = 'quay.io/wave-k8s/wave:v0.11.0';
const WAVED = { 'wave.pusher.com/update-on-config-change': 'true' };
const OWN_NAMESPACE = { name: 'KUBERNETES_NAMESPACE', valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } };
const config = configMap('app', { color: 'red', size: 'm' });

let cluster;
let made = [];

async function add(namespace, ...objects) {
  const admin = cluster.admin(namespace);
  await admin.apply(objects);
  // By default a Job would wait for a garbage collector, and none runs here.
  const query = { propagationPolicy: 'Background' };
  made.push(
    ...objects.map((object) => () => admin.api.request({ method: 'DELETE', path: admin.pathOf(object), query })),
  );
}
const peer = (name, image, container) =>
  deployment(name, { annotations: {}, podSpec: { containers: [{ name, image, ...container }] } });
const command = (...args) => reroll(args, { env: { KUBECONFIG: cluster.plane.kubeconfig } });
const migration = async (...args) => JSON.parse((await command('migrate', '-o', 'json', ...args)).stdout);

beforeAll(async () => {
  cluster = await startBareCluster({ workloads: false });
  const namespaces = { ops: {}, shop: { team: 'a' }, mail: { team: 'b' }, all: { team: 'a', ...AUTO } };
  for (const [name, labels] of Object.entries(namespaces)) {
    await cluster.admin().apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } });
  }
});
afterEach(async () => {
  await Promise.all(made.map((remove) => remove()));
  made = [];
});
afterAll(() => cluster?.stop());

describe('reroll migrate', () => {
  test("prints Reloader's flags as a settings file, with each workload's differences", async () => {
    const args = ['--log-level=info', '--namespace-selector="team in (a,c)"', '--enable-csi-integration=true'];
    const renaming = ['--secret-annotation', 'example.com/secrets', '--ignore-annotation', 'example.com/ignore'];
    const alerts = secret('alerts', { ALERT_ON_RELOAD: 'true', ALERT_SINK: 'Slack', ALERT_WEBHOOK_URL: 'private' });
    const envFrom = [{ secretRef: { name: 'alerts' } }];
    await add('ops', alerts, peer('reloader', RELOADER, { args: [...args, ...renaming], envFrom }));
    const paused = {
      'deployment.reloader.stakater.com/pause-period': '5m',
      'deployment.reloader.stakater.com/paused-at': '2026-01-01T00:00:00Z',
    };
    await add(
      'shop',
      configMap('quiet', {}, { annotations: { 'example.com/ignore': 'true' } }),
      deployment('same', { reads: [config] }),
      deployment('narrow', { reads: [keyRef(config, 'color')] }),
      deployment('renamed', { annotations: { 'example.com/secrets': 'db' } }),
      deployment('dotted', { annotations: { 'configmap.reloader.stakater.com/reload': 'app.cfg' } }),
      deployment('paused', { reads: [config], annotations: { ...AUTO, ...paused }, spec: { paused: true } }),
      deployment('paused-by-hand', { reads: [config], spec: { paused: true } }),
      deployment('vault', { reads: [{ volume: { csi: { driver: 'secrets-store.csi.k8s.io' } } }] }),
      cronJob('report', { reads: [config] }),
    );
    await add('mail', job('outside', { reads: [config] }));
    await add('all', deployment('bystander', { reads: [config], annotations: {} }));

    const { code, stdout, stderr } = await command('migrate');
    expect(stdout).toMatchInlineSnapshot(`
      "# From Reloader: deployment/reloader in ops (ghcr.io/stakater/reloader:v1.4.20)
      reloadOnCreate: false
      namespaceSelector: team in (a,c)
      kinds:
        - Deployment
        - StatefulSet
        - DaemonSet
        - CronJob
      notify:
        - type: slack
          secret: alerts
          on:
            - restart

      # Store the alerts' URL as the SecureString /reroll/STAGE/notify/alerts. Reroll's messages have their own format.

      # What will differ:
      #   deployment/bystander in all
      #     - a change of configmap/app will restart it, which it does not today
      #   cronjob/report in shop
      #     - a change will run one Job, within its concurrencyPolicy, which Reloader ignores
      #   deployment/dotted in shop
      #     - app.cfg will match only itself, where Reloader takes "." for any character
      #   deployment/narrow in shop
      #     - only the keys that it reads will restart it: configmap/app (color)
      #   deployment/paused in shop
      #     - Reloader has paused it, and Reroll never resumes a Deployment
      #       kubectl -n shop patch deployment/paused --type merge -p '{"metadata":{"annotations":{"deployment.reloader.stakater.com/paused-at":null}},"spec":{"paused":false}}'
      #     - it will wait for its pause-period without being paused
      #   deployment/renamed in shop
      #     - Reroll does not read example.com/secrets: add secret.reloader.stakater.com/reload with the same value
      #     - a change of secret/db will no longer restart it
      #   deployment/vault in shop
      #     - a change of its SecretProviderClass will restart nothing: sync it to a Secret, and watch that
      #   configmap/quiet in shop
      #     - Reroll does not read example.com/ignore: add reloader.stakater.com/ignore with the same value
      #       kubectl -n shop annotate --overwrite configmap/quiet reloader.stakater.com/ignore=true
      "
    `);
    expect({ code, stderr }).toMatchInlineSnapshot(`
      {
        "code": 0,
        "stderr": "Read the comments at the end: 10 things will differ.
      ",
      }
    `);

    const file = join(cluster.dir, 'settings.yaml');
    await writeFile(file, stdout);
    const { workloads } = JSON.parse((await command('plan', '-A', '--settings', file, '-o', 'json')).stdout);
    expect(workloads.find(({ workload }) => workload === 'cronjob/report').managed).toBe(true);
    expect(workloads.map(({ namespace }) => namespace)).not.toContain('mail');
  });

  test("gives one entry to all the workloads whose restart Helm's --atomic will no longer see", async () => {
    const helm = { 'meta.helm.sh/release-name': 'store', 'meta.helm.sh/release-namespace': 'shop' };
    const fromHelm = { reads: [config], annotations: { ...AUTO, ...helm } };
    const names = ['a', 'b', 'c', 'd', 'e', 'f'];
    await add('ops', peer('reloader', RELOADER));
    await add(
      'shop',
      ...names.map((name) => deployment(name, fromHelm)),
      deployment('pattern', { annotations: { ...helm, 'secret.reloader.stakater.com/reload': 'tls-.*' } }),
      deployment('checksum', { ...fromHelm, podAnnotations: { 'checksum/config': 'abc' } }),
      deployment('no-source', { ...fromHelm, reads: [] }),
      deployment('unmanaged', { ...fromHelm, annotations: helm }),
      deployment('not-helm', { reads: [config] }),
      cronJob('report', fromHelm),
    );

    expect(await command('migrate')).toMatchInlineSnapshot(`
      {
        "code": 0,
        "stderr": "Read the comments at the end: 2 things will differ.
      ",
        "stdout": "# From Reloader: deployment/reloader in ops (ghcr.io/stakater/reloader:v1.4.20)
      reloadOnCreate: false
      kinds:
        - Deployment
        - StatefulSet
        - DaemonSet
        - CronJob

      # What will differ:
      #   cronjob/report in shop
      #     - a change will run one Job, within its concurrencyPolicy, which Reloader ignores
      #   7 workloads from Helm with no checksum of the config (-o json lists each)
      #     deployment/a in shop, deployment/b in shop, deployment/c in shop, deployment/d in shop, deployment/e in shop and 2 more
      #     - an upgrade that changes only config will end before the restart, so --atomic and --wait will not catch bad config
      #       Add a checksum to the chart, or run "reroll wait" after "helm upgrade" and roll back if it fails: see docs/gitops.md
      ",
      }
    `);
    const found = (await migration()).differences.filter(({ code }) => code === 'helm-wait');
    expect(found.map(({ object }) => object)).toEqual([...names, 'pattern'].map((name) => `deployment/${name}`));
    expect(found[0]).toMatchObject({
      message: expect.stringContaining('Helm release store'),
      fix: 'reroll wait deployment/a -n shop',
    });
  });

  test("prints Wave's, and what Wave leaves behind", async () => {
    await add(
      'ops',
      peer('wave', WAVE, { args: ['--enable-webhooks=true', '--update-rate', '2', '--sync-period=1h'] }),
    );
    await add(
      'shop',
      deployment('same', { reads: [keyRef(config, 'color')], annotations: WAVED }),
      deployment('items', { reads: [volume(config, { keys: ['color'] })], annotations: WAVED }),
      deployment('init', { initReads: [config], annotations: WAVED }),
      deployment('extra', { annotations: { ...WAVED, 'wave.pusher.com/extra-secrets': 'mail/relay' } }),
      deployment('for-reloader', { reads: [config] }),
      deployment('stuck', {
        reads: [config],
        annotations: { ...WAVED, 'wave.pusher.com/scheduling-disabled': 'default-scheduler' },
        podSpec: { schedulerName: 'wave.pusher.com/invalid' },
      }),
    );

    expect((await command('migrate')).stdout).toMatchInlineSnapshot(`
      "# From Wave: deployment/wave in ops (quay.io/wave-k8s/wave:v0.11.0)
      sharedNamespaces:
        - mail

      # Reroll has no webhook. Delete Wave's MutatingWebhookConfiguration when you remove Wave.
      # Reroll has no limit on the rate of updates. To pace restarts, set maxConcurrentRollouts.

      # What will differ:
      #   deployment/for-reloader in shop
      #     - a change of configmap/app will restart it, which it does not today
      #   deployment/init in shop
      #     - a change of configmap/app will restart it, which it does not today
      #   deployment/items in shop
      #     - only the keys that it reads will restart it: configmap/app (color)
      #   deployment/stuck in shop
      #     - Wave has taken its scheduler away until its config exists, and Reroll does not give it back
      #       kubectl -n shop patch deployment/stuck --type merge -p '{"metadata":{"annotations":{"wave.pusher.com/scheduling-disabled":null}},"spec":{"template":{"spec":{"schedulerName":"default-scheduler"}}}}'
      "
    `);
  });

  test('gives fixes that work as they are printed', async () => {
    const paused = deployment('paused', {
      annotations: { 'example.com/paused': '2026-01-01T00:00:00Z' },
      spec: { paused: true },
    });
    const stuck = deployment('stuck', {
      annotations: { 'wave.pusher.com/scheduling-disabled': "it's $(mine)" },
      podSpec: { schedulerName: 'wave.pusher.com/invalid' },
    });
    const args = [
      '--pause-deployment-time-annotation=example.com/paused',
      '--search-match-annotation=example.com/match',
    ];
    await add('ops', peer('reloader', RELOADER, { args }), peer('wave', WAVE));
    await add('shop', paused, stuck, secret('db', {}, { annotations: { 'example.com/match': 'true' } }));

    const { differences, from } = await migration();
    expect(from.map(({ tool }) => tool)).toEqual(['reloader', 'wave']);
    expect(differences.map(({ code }) => code)).toEqual(['paused', 'unschedulable', 'renamed-annotation']);
    const shop = cluster.admin('shop');
    const PATH = join(await toolPath('kubectl'), '..');
    const env = { PATH, KUBECONFIG: shop.kubeconfig, KUBECACHEDIR: join(cluster.dir, 'cache') };
    for (const { fix } of differences) expect(await run('/bin/sh', ['-c', fix], { env })).toMatchObject({ code: 0 });

    expect((await migration()).differences).toEqual([]);
    expect((await shop.get(paused)).spec.paused).toBeFalsy();
    expect((await shop.get(stuck)).spec.template.spec.schedulerName).toBe("it's $(mine)");
  });

  test('says that autoReloadAll will run no Job', async () => {
    await add('ops', peer('reloader', RELOADER, { args: ['--auto-reload-all', '--reload-on-create=true'] }));
    await add('shop', cronJob('report', { reads: [config], annotations: {} }));

    expect(await migration()).toMatchInlineSnapshot(`
      {
        "context": "local",
        "differences": [
          {
            "code": "job",
            "fix": null,
            "message": "a change will run nothing: Reroll runs a CronJob only if it is annotated and in kinds",
            "namespace": "shop",
            "object": "cronjob/report",
          },
        ],
        "from": [
          {
            "image": "ghcr.io/stakater/reloader:v1.4.20",
            "namespace": "ops",
            "tool": "reloader",
            "workload": "deployment/reloader",
          },
        ],
        "notes": [],
        "settings": {
          "autoReloadAll": true,
        },
        "version": 1,
      }
    `);
  });

  test('unites Reloaders that each watch a namespace, and refuses to choose between unlike ones', async () => {
    for (const name of ['shop', 'mail']) await add(name, peer('reloader', RELOADER, { env: [OWN_NAMESPACE] }));
    expect((await migration()).settings).toEqual({ reloadOnCreate: false, namespaces: ['mail', 'shop'] });

    await add('ops', peer('reloader', RELOADER, { args: ['--auto-reload-all'] }));
    expect(await command('migrate')).toMatchInlineSnapshot(`
      {
        "code": 2,
        "stderr": "reroll: deployment/reloader -n mail and deployment/reloader -n ops have different flags, and a cluster has one set of settings: name one of them
      ",
        "stdout": "",
      }
    `);
    const viewer = await viewerOf(cluster.plane, cluster.admin('shop'), 'shop');
    expect((await migration('-n', 'shop', '--kubeconfig', viewer)).settings.namespaces).toEqual(['shop']);
  });

  test('takes a name for an image that tells nothing', async () => {
    const env = [{ name: 'SKIP', value: 'mail' }];
    await add('ops', peer('restarter', 'example.com/tools/r:1', { args: ['--namespaces-to-ignore=$(SKIP)'], env }));
    await add('ops', peer('lookalike', 'quay.io/prometheus-operator/prometheus-config-reloader:v0.80.0'));

    expect(await command('migrate')).toMatchInlineSnapshot(`
      {
        "code": 1,
        "stderr": "reroll: found no Reloader or Wave in context local: check --context, or name it, as in "reroll migrate deploy/NAME -n NAMESPACE --from reloader"
      ",
        "stdout": "",
      }
    `);
    expect(await command('migrate', 'deploy/restarter', '-n', 'ops')).toMatchInlineSnapshot(`
      {
        "code": 1,
        "stderr": "reroll: the image of deployment/restarter in ops does not tell what it is: add --from reloader or --from wave
      ",
        "stdout": "",
      }
    `);
    const { settings } = await migration('deploy/restarter', '-n', 'ops', '--from', 'reloader');
    expect(settings.ignoreNamespaces).toEqual(['mail']);
  });
});
