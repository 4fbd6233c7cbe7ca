// What one workload's rollout proves to the others that read the same source.
import { describe, expect } from 'vitest';
import { test, until } from '../support/e2e.ts';
import { AUTO, configMap, deployment, statefulSet } from '../support/objects.ts';
import { expectRollouts, reasonBecomes, sweepOnce, warningsCome } from '../support/scenes.ts';

const config = configMap('app', { value: 'a' });
const reading = (name, annotations, more) =>
  deployment(name, { reads: [config], annotations: { ...AUTO, ...annotations }, ...more });
const SOON = { 'reroll/rollout-timeout': '4s' };

describe.concurrent('a canary in reroll/after', () => {
  const next = reading('next', { 'reroll/after': 'deployment/canary' });

  test.for([
    ['has failed', SOON, 'rollout-failed'],
    ['is still rolling', {}, 'restarted'],
  ])('that %s and is scaled to zero blocks the next', async ([, annotations, reason], { ns }) => {
    const canary = reading('canary', annotations);
    await ns.install(config, canary, next);
    await ns.edit(config, { value: 'never-ready' });
    await reasonBecomes(ns, canary, reason);
    await until('its new pod', async () => (await ns.pods(canary)).length === 2);

    await ns.patch(canary, { spec: { replicas: 0 } });
    await ns.rolledOut(canary);
    // The first may only end the canary's rollout.
    await sweepOnce(ns);
    await sweepOnce(ns);
    expect(await ns.rollouts(next)).toBe(0);
    expect(await ns.record(next)).toMatchObject({ reason: 'blocked' });
  });

  test('that was at zero lets the next go, with a warning', async ({ ns }) => {
    await ns.install(config, reading('canary', {}, { spec: { replicas: 0 } }), next);
    await ns.edit(config, { value: 'b' });
    await expectRollouts(ns, next, 1);
    const warnings = await warningsCome(ns, next, 'BadAnnotation');
    expect(warnings).toEqual([expect.stringContaining('nothing was tried')]);
    expect(warnings[0]).toContain('deployment/canary');
  });

  test('of a kind that Reroll may not list is waited for', async ({ namespace }) => {
    const ns = await namespace({ settings: {} });
    const db = statefulSet('db', { reads: [config] });
    const web = reading('web', { 'reroll/after': 'statefulset/db' });
    await ns.install(config, db, web);
    const [role] = await ns.list('rbac.authorization.k8s.io/v1', 'Role');
    const rules = role.rules.map((rule) => ({
      ...rule,
      resources: rule.resources.filter((resource) => resource !== 'statefulsets'),
    }));
    await ns.patch(role, { rules });
    await until('the right to be gone', async () => {
      await sweepOnce(ns);
      return (await ns.events(ns.object, 'Unreadable')).length > 0;
    });

    await ns.edit(config, { value: 'b' });
    expect((await reasonBecomes(ns, web, 'after')).message).toContain('may not list');
    expect(await ns.rollouts(web)).toBe(0);

    await ns.patch(role, { rules: role.rules });
    await until('the right to be back', async () => {
      await sweepOnce(ns);
      return (await ns.rollouts(db)) === 1;
    });
    await expectRollouts(ns, web, 1);
    const restarted = await ns.events(undefined, 'Restarted');
    expect(restarted.map(({ involvedObject }) => involvedObject.name)).toEqual(['db', 'web']);
  });
});

describe.concurrent('a workload that was failing before an edit does not block a healthy one', () => {
  test.for(['its creation', 'a restart for another source'])('when it has failed since %s', async (since, { ns }) => {
    const own = configMap('own', { mode: since === 'its creation' ? 'never-ready' : 'fine' });
    const broken = reading('broken', SOON, { reads: [config, own] });
    const healthy = reading('healthy', { 'reroll/hold': 'true' });
    await ns.install(config, own, healthy);
    if (since === 'its creation') {
      await ns.apply(broken);
      await until('its pod to start', async () => (await ns.saw(broken))[0]);
      await sweepOnce(ns);
    } else {
      await ns.install(broken);
      await ns.edit(own, { mode: 'never-ready' });
      await reasonBecomes(ns, broken, 'rollout-failed');
    }

    const before = await ns.rollouts(broken);
    await ns.edit(config, { value: 'b' });
    await until('its restart', async () => (await ns.rollouts(broken)) > before);
    await reasonBecomes(ns, broken, 'rollout-failed');
    await ns.annotate(healthy, { 'reroll/hold': null });
    await ns.current(healthy);
    expect(await ns.rollouts(healthy)).toBe(1);
  });
});
