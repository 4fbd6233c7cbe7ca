import { describe, expect } from 'vitest';
import { FEED, test, until } from '../support/e2e.ts';
import { AUTO, daemonSet, deployment, secret, statefulSet } from '../support/objects.ts';
import { eventsCome, expectRollouts, installWeb, metricOf, reasonBecomes } from '../support/scenes.ts';

const password = secret('db', { password: 'a' });
const reading = (build, name, annotations, more) =>
  build(name, { reads: [password], annotations: { ...AUTO, ...annotations }, ...more });
const after = (list) => ({ 'reroll/after': list });

describe.concurrent('a restart is followed to its end', () => {
  test('each kind ends in RolledOut, in the record and as an Event and a metric', async ({ namespace }) => {
    const ns = await namespace({ settings: {} });
    const all = [reading(deployment, 'web'), reading(statefulSet, 'db'), reading(daemonSet, 'agent')];
    await ns.install(password, ...all);
    await ns.edit(password, { password: 'b' });
    for (const workload of all) {
      await reasonBecomes(ns, workload, 'rolled-out');
      expect(await ns.stalePods(workload)).toEqual([]);
    }
    await ns.idle();
    for (const workload of all)
      expect((await ns.events(workload)).map(({ reason }) => reason)).toEqual(['Restarted', 'RolledOut']);
    expect([await metricOf(ns, 'Restarts'), await metricOf(ns, 'RolledOut')]).toEqual([3, 3]);
  });

  const setsToo = { op: 'add', path: '/metadata/annotations/synced', value: 'true' };
  test.for([
    ['by its name if it sets a field too', { who: '"web-operator"', more: [setsToo] }],
    // A write that only removes fields leaves no manager for a watch to name.
    ['by the name that the feed gives', { who: FEED === 'watch' ? 'another manager' : '"web-operator"' }],
    ['without its event', { who: 'another manager', deliver: 'withoutAudit' }],
  ])(
    'a stamp that an operator reverts is reported %s, with no loop',
    async ([, { who, deliver = 'withNotice', more = [] }], { ns }) => {
      const { config, web } = await installWeb(ns);
      await ns.edit(config, { value: 'never-ready' });
      await until('the new ReplicaSet', async () => (await ns.rollouts(web)) === 1);
      const revert = [{ op: 'remove', path: '/spec/template/spec/containers/0/env' }, ...more];
      await ns[deliver](() => ns.patch(web, revert, { fieldManager: 'web-operator' }));
      await reasonBecomes(ns, web, 'stamp-reverted');
      await ns.sweep();
      await ns.sweep();
      expect(await ns.rollouts(web)).toBe(2);
      expect(await eventsCome(ns, web, 'StampReverted')).toEqual([
        expect.stringContaining(`${who} reverted the stamp`),
      ]);

      await ns.edit(config, { value: 'b' });
      await expectRollouts(ns, web, 3);
    },
  );

  test('a bad value stops at the first workload, and its fix rolls at once', async ({ namespace }) => {
    const ns = await namespace({ settings: {} });
    const first = reading(deployment, 'first', { 'reroll/rollout-timeout': '6s' });
    const second = reading(deployment, 'second', after('deploy/first'));
    const held = reading(deployment, 'held', { 'reroll/hold': 'true' });
    await ns.install(password, first, second, held);
    await ns.edit(password, { password: 'never-ready' });
    await reasonBecomes(ns, first, 'rollout-failed');
    await ns.annotate(held, { 'reroll/hold': null });
    for (const other of [second, held]) {
      expect((await reasonBecomes(ns, other, 'blocked')).message).toContain(
        'deployment/first for secret/db has failed',
      );
      expect(await ns.rollouts(other)).toBe(0);
    }
    expect(await eventsCome(ns, first, 'RolloutFailed')).toHaveLength(1);
    await until('the metric', async () => (await metricOf(ns, 'RolloutFailed')) === 1);

    await ns.annotate(first, { 'reroll/rollout-timeout': null });
    await ns.edit(password, { password: 'b' });
    await expectRollouts(ns, first, 2);
    await expectRollouts(ns, second, 1);
    await expectRollouts(ns, held, 1);
  });
});

describe.concurrent('reroll/after', () => {
  test('each workload starts only when the one before it is done', { tags: 'both-feeds' }, async ({ ns }) => {
    const two = { spec: { replicas: 2 } };
    const chain = [
      reading(statefulSet, 'db', {}, two),
      reading(deployment, 'api', after('statefulset/db'), two),
      reading(deployment, 'web', after('deployment/api'), two),
    ];
    await ns.install(password, ...chain);
    await ns.edit(password, { password: 'b' });
    await until('the chain to end', async () => {
      // The later one is read first, so its start cannot fall between the two reads.
      for (const at of [2, 1]) {
        if ((await ns.rollouts(chain[at])) > 0 && (await ns.stalePods(chain[at - 1])).length > 0) return 'out of order';
      }
      return (await ns.record(chain[2])).reason === 'rolled-out' && 'in order';
    }).then((outcome) => expect(outcome).toBe('in order'));

    const steps = (await ns.events()).filter(({ reason }) => reason === 'Restarted');
    expect(steps.map(({ involvedObject }) => involvedObject.name)).toEqual(['db', 'api', 'web']);
    for (const workload of chain) await expectRollouts(ns, workload, 1);
  });

  test('rollout undo on the first keeps the bad value from the next', async ({ ns }) => {
    const first = reading(deployment, 'first');
    const second = reading(deployment, 'second', after('deploy/first'));
    await ns.install(password, first, second);
    await ns.edit(password, { password: 'never-ready' });
    await until('the new ReplicaSet', async () => (await ns.rollouts(first)) === 1);
    await ns.kubectl(['rollout', 'undo', 'deployment/first']);
    expect((await reasonBecomes(ns, second, 'blocked')).message).toContain('deployment/first for secret/db was undone');
    await ns.sweep();
    expect(await ns.rollouts(second)).toBe(0);

    await ns.edit(password, { password: 'b' });
    await expectRollouts(ns, second, 1);
  });

  test('a cycle, a missing workload and an unreadable item are named, and nobody waits for them', async ({ ns }) => {
    const all = [
      reading(deployment, 'one', after('deployment/two')),
      reading(deployment, 'two', after('deployment/one')),
      reading(deployment, 'lost', after('deployment/nobody')),
      reading(deployment, 'garbled', after('db')),
    ];
    await ns.install(password, ...all);
    await ns.edit(password, { password: 'b' });
    for (const workload of all) await expectRollouts(ns, workload, 1);
    expect(await Promise.all(all.map((workload) => eventsCome(ns, workload, 'BadAnnotation')))).toEqual([
      ['reroll/after: deployment/two is skipped: it makes a cycle with deployment/one'],
      ['reroll/after: deployment/one is skipped: it makes a cycle with deployment/two'],
      ['reroll/after: deployment/nobody is skipped: there is no such workload among the enabled kinds'],
      ['reroll/after: expected KIND/NAME, not "db", which is skipped'],
    ]);
  });

  test('the next one waits until the new pods have the gate label', async ({ ns }) => {
    const api = reading(deployment, 'api', { 'reroll/readiness-gates': 'warm=true' });
    const web = reading(deployment, 'web', after('deployment/api'));
    await ns.install(password, api, web);
    await ns.edit(password, { password: 'b' });
    await reasonBecomes(ns, api, 'gates');
    await ns.sweep();
    expect(await ns.record(web)).toMatchObject({ reason: 'after', message: 'waits until deployment/api is done' });
    expect(await ns.rollouts(web)).toBe(0);

    for (const pod of await ns.pods(api)) await ns.patch(pod, { metadata: { labels: { warm: 'true' } } });
    await expectRollouts(ns, web, 1);
  });
});
