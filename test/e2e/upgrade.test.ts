// This checkout takes over what release 2cc6211 wrote. Each namespace is one situation: see test/fixtures/README.md.
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { settled } from '../../src/local/settled.ts';
import { test as base, until } from '../support/e2e.ts';
import { secret } from '../support/objects.ts';
import { reasonBecomes } from '../support/scenes.ts';
import { recordText, ref, restartsSinceUpgrade, startUpgraded } from '../support/upgrade.ts';

const APP = 'ConfigMap/app';
const WEB = 'Deployment/web';
const DB = 'Deployment/db';
const STATEFUL = 'StatefulSet/web';
const CRON = 'CronJob/web';
const app = ref(APP);

let stack, spaces;
beforeAll(async () => void ({ stack, spaces } = await startUpgraded()));
afterAll(async () => {
  for (const ns of Object.values(spaces ?? {})) ns.api.close();
  await stack?.stop();
});

/** A test of one namespace, which explains its own failure. */
const test = (name, title, body) =>
  base(`${name}: ${title}`, async () => {
    try {
      await body(spaces[name]);
    } catch (error) {
      error.message += `\n\n${await spaces[name].report().catch(String)}`;
      throw error;
    }
  });

/** Covers the quiet period of 1 s, but not the requeues that follow a rollout for as long as it lasts. */
const SOON = { horizon: 2000 };

async function sweepTwice(ns) {
  for (let round = 0; round < 2; round++) {
    await ns.send({ sweep: { at: new Date().toISOString() } });
    await ns.settled(SOON);
  }
}

/** Workloads that are not named must have had none. */
async function expectRestarts(ns, counts = {}) {
  const none = Object.fromEntries(Object.keys(ns.restored).map((id) => [id, 0]));
  expect(await restartsSinceUpgrade(ns)).toEqual({ ...none, ...counts });
}

/** Waits for it with no help from a sweep, and then shows that sweeps bring no second one. */
async function expectOneRestart(ns, id = WEB) {
  await until(`a restart of ${id}`, async () => (await restartsSinceUpgrade(ns))[id] > 0);
  await ns.current(ref(id));
  await sweepTwice(ns);
  await expectRestarts(ns, { [id]: 1 });
}

async function expectNoRestart(ns, id = WEB) {
  await sweepTwice(ns);
  await expectRestarts(ns);
  expect((await ns.record(ref(id))).reason).toBe(ns.restored[id].reason);
}

async function expectUntouched(ns, id = WEB) {
  await expectNoRestart(ns, id);
  expect(await recordText(ns, id)).toBe(ns.restored[id].text);
}

const expectStale = async (ns, id = WEB) => expect(await ns.stalePods(ref(id))).not.toEqual([]);

async function oldNoticesServed(ns) {
  expect(ns.notices).not.toEqual([]);
  await until('the old notices', async () => (await ns.pending()).every(({ body }) => !ns.notices.includes(body)));
}

/** The fixtures keep a rollout going with `minReadySeconds`. With no audit event, only a requeue can see its end. */
const finishRollout = (ns, id) => ns.withoutAudit(() => ns.patch(ref(id), { spec: { minReadySeconds: 0 } }));

describe.concurrent('after the upgrade', () => {
  for (const name of ['after', 'blocked', 'slot']) {
    test(name, 'a pending restart still waits for the other rollout, then comes once from its requeue', async (ns) => {
      await oldNoticesServed(ns);
      await expectRestarts(ns);
      await expectStale(ns);
      expect((await ns.record(ref(WEB))).reason).toBe(name);
      await finishRollout(ns, DB);
      await expectOneRestart(ns);
    });
  }

  test('dry-run', 'a pending restart comes once when dryRun is turned off', async (ns) => {
    await expectNoRestart(ns);
    await expectStale(ns);
    await ns.configure({ dryRun: false });
    await sweepTwice(ns);
    await expectOneRestart(ns);
  });

  for (const name of ['hold', 'subpath-hold']) {
    test(name, 'a pending restart outlasts sweeps, and comes once when the hold is lifted', async (ns) => {
      await expectNoRestart(ns);
      await expectStale(ns);
      await ns.annotate(ref(WEB), { 'reroll/hold': null });
      await expectOneRestart(ns);
    });
  }

  test('missing-pending', 'a pending restart comes once when the missing Secret is back', async (ns) => {
    await expectNoRestart(ns);
    await ns.create(secret('db', { password: 'a' }));
    await expectOneRestart(ns);
  });

  test('muted', 'a change of an ignored source restarts once, when it is no longer ignored', async (ns) => {
    await expectNoRestart(ns);
    await expectStale(ns);
    await ns.annotate(app, { 'reloader.stakater.com/ignore': null });
    await expectOneRestart(ns);
  });

  test('dead-letter', 'a refused restart comes once when its notice is redriven', async (ns) => {
    await expectRestarts(ns);
    await expectStale(ns);
    expect(await ns.deadLetters()).toHaveLength(1);
    await stack.queue.redrive();
    await expectOneRestart(ns);
  });

  test('job-pending', 'a Job that could not be created is created once, by the retry of its notice', async (ns) => {
    await until('a Job', async () => (await restartsSinceUpgrade(ns))[CRON] > 0);
    await sweepTwice(ns);
    await expectRestarts(ns, { [CRON]: 1 });
  });

  test('evicting', 'the stale pod is evicted, and the one that was replaced before stays', async (ns) => {
    await ns.current(ref(STATEFUL));
    await reasonBecomes(ns, ref(STATEFUL), 'rolled-out');
    await sweepTwice(ns);
    await expectRestarts(ns);
    const starts = (await ns.history()).map(({ name, saw }) => `${name} ${saw['configmap/app'].value}`);
    expect(starts.sort()).toEqual(['web-0 a', 'web-0 b', 'web-1 a', 'web-1 b']);
  });

  test('rolling', 'the rollout is followed to its end, and not started again', async (ns) => {
    await oldNoticesServed(ns);
    await expectNoRestart(ns);
    await finishRollout(ns, WEB);
    await reasonBecomes(ns, ref(WEB), 'rolled-out');
    expect(await ns.stalePods(ref(WEB))).toEqual([]);
    await expectRestarts(ns);
  });

  test('settling', 'a release that brought the new config is not rolled again', async (ns) => {
    await oldNoticesServed(ns);
    await reasonBecomes(ns, ref(WEB), 'current');
    await sweepTwice(ns);
    await expectRestarts(ns);
    expect(await ns.stalePods(ref(WEB))).toEqual([]);
  });

  for (const [name, id, source] of [
    ['adopted', WEB, APP],
    ['rolled-out', WEB, 'Secret/app'],
    ['released', WEB, APP],
    ['appeared', WEB, APP],
    ['wave', WEB, APP],
    ['stateful-set', STATEFUL, APP],
    ['daemon-set', 'DaemonSet/web', APP],
  ]) {
    test(name, 'nothing restarts, the record stays as it was, and an edit rolls once', async (ns) => {
      await expectUntouched(ns, id);
      await ns.edit(ref(source), { value: 'c' });
      await expectOneRestart(ns, id);
    });
  }

  for (const name of ['missing-source', 'missing-key']) {
    test(name, 'the record stays as it was, and pods that waited for the config are not restarted', async (ns) => {
      await expectUntouched(ns);
      await ns.apply({ ...app, data: { value: 'a' } });
      await ns.current(ref(WEB));
      await sweepTwice(ns);
      await expectRestarts(ns);
    });
  }

  test('suspended', 'the record stays as it was, and only an edit after the suspension runs a Job', async (ns) => {
    await expectUntouched(ns, CRON);
    await ns.patch(ref(CRON), { spec: { suspend: false } });
    await sweepTwice(ns);
    await expectRestarts(ns);
    await ns.edit(app, { value: 'c' });
    await until('a Job', async () => (await restartsSinceUpgrade(ns))[CRON] > 0);
    await sweepTwice(ns);
    await expectRestarts(ns, { [CRON]: 1 });
  });

  for (const name of ['doubtful', 'stamp-reverted', 'rollout-failed']) {
    test(name, 'stale pods keep running under the same reason, and an edit rolls once', async (ns) => {
      await expectNoRestart(ns);
      await expectStale(ns);
      await ns.edit(app, { value: 'c' });
      await expectOneRestart(ns);
    });
  }

  test('on-delete', 'stale pods are reported until they are deleted, with no second stamp', async (ns) => {
    await expectNoRestart(ns, STATEFUL);
    await expectStale(ns, STATEFUL);
    await ns.remove(ref('Pod/web-0'));
    await ns.current(ref(STATEFUL));
    await sweepTwice(ns);
    await expectRestarts(ns);
    expect((await ns.record(ref(STATEFUL))).reason).toBe('current');
  });

  test('subpath-rolled-out', 'nothing restarts, and an edit of the mounted key rolls once', async (ns) => {
    await sweepTwice(ns);
    await expectRestarts(ns);
    await ns.edit(app, { value: 'c' });
    await expectOneRestart(ns);
  });

  test('subpath-other-key', 'after the first sweep, only an edit of the mounted key restarts', async (ns) => {
    await sweepTwice(ns);
    await ns.edit(app, { other: 'c' });
    await sweepTwice(ns);
    await expectRestarts(ns);
    await ns.edit(app, { value: 'c' });
    await expectOneRestart(ns);
  });

  test('subpath-edited', 'an edit of the mounted key that was missed during the upgrade rolls once', async (ns) => {
    await ns.withoutAudit(() => ns.edit(app, { value: 'c' }));
    await sweepTwice(ns);
    await expectOneRestart(ns);
  });

  // Last, as their waits run out while the others are tested.
  for (const name of ['quiet', 'subpath-quiet', 'backoff']) {
    test(name, 'a pending restart comes once, from its delayed notice alone', (ns) => expectOneRestart(ns));
  }
});

base('a sweep of the fleet reaches the cluster of every registry entry, and restarts nothing', async () => {
  const restarts = () => Promise.all(Object.values(spaces).map(restartsSinceUpgrade));
  const before = await restarts();
  await stack.queue.send({ version: 1, scope: 'fleet' });
  for (const cluster of ['local', 'doubtful', 'dry-run', 'slot'])
    await until(`a sweep of ${cluster}`, () => stack.functions.metrics({ name: 'Sweeps', cluster }).length > 0);
  await settled(stack, SOON);
  expect(await restarts()).toEqual(before);
});
