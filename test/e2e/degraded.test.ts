// What keeps pods on old config must show in every command, and each must say the same.
import { describe } from 'vitest';
import { inLaterSecond } from '../../src/model/duration.ts';
import { reroll, steady, transcript, viewerOf } from '../support/cli.ts';
import { test, until } from '../support/e2e.ts';
import { serve } from '../support/http.ts';
import { configMap, deployment, statefulSet } from '../support/objects.ts';
import { RELEASED_STATUS } from '../support/released-probe.ts';
import { expectRollouts, installWeb, metricOf, reasonBecomes } from '../support/scenes.ts';

// Guests share one heartbeat, which must not count towards this one's state.
const SETTINGS = { quietPeriod: '0s', feed: 'none' };

const fleet = (ns, command, ...args) => reroll([command, ns.cluster, '--local', ns.stack.dir, ...args]);
const statusOf = async (ns) => JSON.parse((await fleet(ns, 'status', '-o', 'json')).stdout).clusters[0];
const inspect = async (ns, kubeconfig, ...args) =>
  steady((await reroll([...args, '-n', ns.name, '--kubeconfig', kubeconfig])).stdout);

async function workloadsCheck(ns) {
  const { checks } = JSON.parse((await fleet(ns, 'check', '-o', 'json')).stdout);
  return checks.filter(({ name }) => name === 'workloads');
}

/** Somebody else's policy, which refuses every update of one Deployment. Gives a function that lifts it. */
async function freeze(ns, workload) {
  const [apiVersion, metadata] = ['admissionregistration.k8s.io/v1', { name: `freeze-${ns.name}` }];
  const rule = { apiGroups: ['apps'], apiVersions: ['*'], operations: ['UPDATE'], resources: ['deployments'] };
  const matchConstraints = {
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': ns.name } },
    resourceRules: [{ ...rule, resourceNames: [workload.metadata.name] }],
  };
  const validations = [{ expression: 'false', message: 'frozen for the sale' }];
  const objects = [
    { kind: 'ValidatingAdmissionPolicy', spec: { matchConstraints, validations } },
    { kind: 'ValidatingAdmissionPolicyBinding', spec: { policyName: metadata.name, validationActions: ['Deny'] } },
  ].map((object) => ({ apiVersion, metadata, ...object }));
  const answer = () =>
    ns.patch(workload, { metadata: { labels: { tried: 'true' } } }, { dryRun: 'All' }).then(() => 'admitted', String);

  await ns.apply(objects);
  await until('the policy to be in force', async () => (await answer()).includes('frozen for the sale'));
  return async () => {
    for (const object of objects) await ns.remove(object);
    await until('the policy to lapse', async () => (await answer()) === 'admitted');
  };
}

describe.concurrent('a degraded cluster', () => {
  test('a policy that refuses every update shows everywhere, once, until it goes', async ({
    namespace,
    onTestFinished,
    expect,
  }) => {
    const chat = await serve(() => [200]);
    onTestFinished(chat.stop);
    const ns = await namespace({ settings: { ...SETTINGS, notify: [{ type: 'webhook', url: chat.url }] } });
    const { config, web } = await installWeb(ns);
    const [thaw, viewer] = await Promise.all([freeze(ns, web), viewerOf(ns.stack.planes.local, ns, ns.name)]);
    // An Event is dated in whole seconds.
    const { at } = await ns.record(web);
    await until('the second after the record', () => inLaterSecond(ns.api.now() - 1000, at));

    await ns.edit(config, { value: 'b' });
    for (let count = 0; count < 10; count++) await ns.apply(configMap(`unrelated-${count}`, { value: 'a' }));
    await until('a dead letter', async () => (await ns.deadLetters()).length > 0);
    await ns.sweep();
    await ns.idle();

    const why = expect.stringContaining('frozen for the sale');
    const row = { workload: 'deployment/web', state: 'refused', sources: ['configmap/app'], message: why };
    expect(await statusOf(ns)).toMatchObject({ degraded: true, refused: 1, needAction: 1, backlog: [row] });
    expect(await metricOf(ns, 'DegradedWorkloads')).toBe(1);
    expect(await workloadsCheck(ns)).toMatchObject([
      { result: 'failed', message: expect.stringMatching(`^deployment/web in ${ns.name}: .*frozen for the sale`) },
    ]);
    expect(await inspect(ns, ns.kubeconfig, 'explain', 'deploy/web')).toMatchInlineSnapshot(`
      "Workload:  deployment/web in shop
      Reason:    refused
      Message:   Reroll's write was refused: deployments.apps "web" is forbidden: ValidatingAdmissionPolicy 'freeze-shop' with binding 'freeze-shop' denied request: frozen for the sale
      Since:     TIME
      Recorded:  TIME, before the refusal
      Next try:  would restart for a change of configmap/app

      Watches
        configmap/app, by auto
          Keys:     all
          Written:  TIME
          Note:     it has changed, and Reroll has yet to record that

      Events
        TIME  WriteRefused  Reroll's write was refused: deployments.apps "web" is forbidden: ValidatingAdmissionPolicy 'freeze-shop' with binding 'freeze-shop' denied request: frozen for the sale

      What comes next is under the default settings. For the cluster's own, give --settings or --id.
      "
    `);
    expect(JSON.parse(await inspect(ns, viewer, 'explain', 'deploy/web', '-o', 'json'))).toMatchObject({
      reason: 'refused',
      message: why,
      refusal: { from: 'event' },
    });
    expect(await inspect(ns, viewer, 'plan')).toMatch(/^deployment\/web +refused [^]*frozen for the sale/m);
    expect(chat.requests.map(({ body }) => body)).toEqual([why]);
    expect((await ns.deadLetters()).map(({ attributes }) => JSON.stringify(attributes))).toEqual([why]);
    expect(await ns.rollouts(web)).toBe(0);

    await thaw();
    await ns.sweep();
    await expectRollouts(ns, web, 1);
    await ns.idle();
    expect(transcript(await fleet(ns, 'status'))).toMatch(/ {2}ok {2}.* {2}1( {2}0){5}\nexit 0$/);
    expect(await inspect(ns, viewer, 'explain', 'deploy/web')).toMatch(/^Reason: +rolled-out$/m);
  });

  test('stale pods and a rollout under way are listed, and only the first need action', async ({
    namespace,
    expect,
  }) => {
    const ns = await namespace({ settings: SETTINGS });
    const [config, schema] = [configMap('app', { value: 'a' }), configMap('schema', { value: 'a' })];
    const web = deployment('web', { reads: [config] });
    const store = statefulSet('store', { reads: [schema], spec: { updateStrategy: { type: 'OnDelete' } } });
    await ns.install(config, schema, web, store);

    await ns.edit(config, { value: 'never-ready' });
    await reasonBecomes(ns, web, 'restarted');
    await until('the new pod', async () => (await ns.pods(web)).length === 2);
    expect(await statusOf(ns)).toMatchObject({ degraded: false, rolling: 1, needAction: 0 });
    const viewer = await viewerOf(ns.stack.planes.local, ns, ns.name);
    expect(await inspect(ns, viewer, 'explain', 'deploy/web')).toMatch(/^Rollout: .*pod\/web-\S+ is not/m);

    await ns.edit(schema, { value: 'b' });
    await reasonBecomes(ns, store, 'stale-pods');
    const status = steady(transcript(await fleet(ns, 'status')))
      .replace(/never|TIME ago/, 'SWEEP')
      .replace(/ \(written by .*\)/, '');
    expect(status).toMatchInlineSnapshot(`
      "CLUSTER  STATE  FEED LAG  LAST SWEEP  MANAGED  WAITING  ROLLING  STALE  FAILED  REFUSED
      shop  degraded  none  SWEEP  2  0  1  1  0  0

      CLUSTER  NAMESPACE  WORKLOAD  STATE  FOR  CHANGED  WHY
      shop  shop  statefulset/store  stale  TIME  configmap/schema  stale pods are older than configmap/schema, and OnDelete replaces none: delete them, and use the evict strategy for later changes
      shop  shop  deployment/web  rolling  TIME  configmap/app  restarted for a change of configmap/app
      exit 0"
    `);
    expect(await workloadsCheck(ns)).toMatchObject([
      { result: 'warning', message: expect.stringMatching(`^statefulset/store in ${ns.name}: stale pods`) },
    ]);
    const answer = await ns.stack.functions.invoke('reconcile', { probe: { cluster: ns.cluster, ask: 'status' } });
    expect(RELEASED_STATUS.parse(answer)).toMatchObject({ managed: 2, waiting: 0, failed: 0, backlog: [] });
    await ns.remove(web);
  });
});
