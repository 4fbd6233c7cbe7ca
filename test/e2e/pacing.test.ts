import { describe, expect } from 'vitest';
import { test, until } from '../support/e2e.ts';
import { serve } from '../support/http.ts';
import { AUTO, configMap, deployment } from '../support/objects.ts';
import { eventsCome, expectRollouts, installWeb, metricOf, reasonBecomes } from '../support/scenes.ts';

const clock = (time) => new Date(time).toISOString().slice(11, 16);
const HOUR = 3_600_000;
const windowFrom = (start) => `${clock(start)}-${clock(start + 2 * HOUR)} UTC`;

async function editThrice(ns, config) {
  for (const value of ['b', 'c', 'd']) {
    await ns.edit(config, { value });
    await ns.settled();
  }
}

describe.concurrent('pacing', () => {
  test('a flapping source backs off with one warning and one pending requeue, and its last value lands', async ({
    ns,
  }) => {
    const { config, web } = await installWeb(ns, { annotations: { ...AUTO, 'reroll/quiet-period': '0s' } });
    let edits = 0;
    await until(
      'the backoff',
      async () => {
        await ns.edit(config, { value: `${++edits}` });
        return (await ns.record(web)).reason === 'backoff';
      },
      { interval: 500 },
    );
    for (let more = 0; more < 5; more++) await ns.edit(config, { value: `${++edits}` });
    await ns.flush();
    // A requeue is sent before it is recorded, so passes that overlap may each send a copy of the same one.
    const copies = await until('one pending requeue', async () => {
      const due = (await ns.pending()).map(({ notice }) => notice.dueAt);
      return new Set(due).size === 1 && due[0] !== undefined && due.length;
    });
    expect(copies, 'fewer than the edits that waited').toBeLessThan(5);

    await reasonBecomes(ns, web, 'rolled-out');
    expect(await ns.saw(web)).toEqual([{ 'configmap/app': { value: `${edits}` } }]);
    expect(await ns.events(web, 'Restarted')).toHaveLength(6);
    expect(await ns.events(web, 'Backoff')).toHaveLength(1);
  });

  test('edits outside the window wait on one notice, and make one rollout when it opens', async ({ ns }) => {
    const { config, web } = await installWeb(ns, {
      annotations: { ...AUTO, 'reroll/window': windowFrom(Date.now() + 3 * HOUR) },
    });
    await editThrice(ns, config);
    expect((await reasonBecomes(ns, web, 'window')).message).toMatch(/which opens at \d{4}/);
    expect(await ns.events(web, 'Waiting')).toHaveLength(1);
    const waiting = await ns.pending();
    expect(waiting).toMatchObject([{ state: 'delayed' }]);
    expect(waiting[0].dueAt - Date.now()).toBeLessThanOrEqual(901_000);

    // The next full minute opens it, with no further write and no sweep.
    await ns.annotate(web, { 'reroll/window': windowFrom(Date.now() + 65_000) });
    await ns.settled({ horizon: 0 });
    await expectRollouts(ns, web, 1);
  });

  for (const [key, value] of [
    ['reroll/window', 'weekends'],
    ['reroll/readiness-gates', 'a b c'],
    ['reroll/hold', 'yes'],
  ]) {
    test(`an unreadable ${key} makes the workload wait, not roll unguarded`, async ({ ns }) => {
      const { config, web } = await installWeb(ns, { annotations: { ...AUTO, [key]: value } });
      await ns.edit(config, { value: 'b' });
      await reasonBecomes(ns, web, 'bad-annotation');
      expect(await eventsCome(ns, web, 'BadAnnotation')).toEqual([expect.stringMatching(`${key}: .*"${value}"`)]);
      expect(await ns.rollouts(web)).toBe(0);
      await ns.annotate(web, { [key]: null });
      await expectRollouts(ns, web, 1);
    });
  }

  for (const level of ['workload', 'Namespace']) {
    test(`edits under a hold on the ${level} make one rollout on release`, { tags: 'both-feeds' }, async ({ ns }) => {
      const { config, web } = await installWeb(ns);
      const held = level === 'workload' ? web : ns.object;
      await ns.annotate(held, { 'reroll/hold': 'true' });
      await editThrice(ns, config);
      expect(await ns.record(web)).toMatchObject({ verdict: 'wait', reason: 'hold' });
      expect(await ns.events(web, 'Waiting')).toHaveLength(1);
      expect(await ns.pending()).toEqual([]);
      expect(await ns.rollouts(web)).toBe(0);
      await ns.annotate(held, { 'reroll/hold': null });
      await expectRollouts(ns, web, 1);
    });
  }

  test('dryRun says once what would roll, and the restart comes when it is turned off', async ({ namespace }) => {
    const ns = await namespace({ settings: { dryRun: true } });
    const { config, web } = await installWeb(ns);
    await ns.edit(config, { value: 'b' });
    await ns.settled();
    await ns.sweep();
    await ns.sweep();
    expect(await ns.events(web)).toMatchObject([
      { reason: 'WouldRestart', message: expect.stringContaining('configmap/app') },
    ]);
    expect(await ns.rollouts(web)).toBe(0);

    await ns.configure({ dryRun: false });
    await ns.sweep();
    await expectRollouts(ns, web, 1);
  });

  test('a fan-out is one notification, and a chat that is down is only counted', async ({
    namespace,
    onTestFinished,
  }) => {
    const { url, requests, stop } = await serve((request) => [request.url === '/down' ? 503 : 200]);
    onTestFinished(stop);
    const ns = await namespace({
      settings: {
        notify: [
          { type: 'slack', url: `${url}/down` },
          { type: 'webhook', url },
        ],
      },
    });
    const config = configMap('app', { value: 'a' });
    const all = ['one', 'two', 'three'].map((name) => deployment(name, { reads: [config] }));
    await ns.install(config, ...all);
    await ns.edit(config, { value: 'b' });
    for (const workload of all) await expectRollouts(ns, workload, 1);

    const received = requests.filter((request) => request.url === '/');
    expect(received).toHaveLength(1);
    for (const word of ['configmap/app', 'deployment/one', 'deployment/two', 'deployment/three', '"by"'])
      expect(received[0].body).toContain(word);
    expect(await metricOf(ns, 'NotifyFailures')).toBe(1);
    expect(await ns.deadLetters()).toEqual([]);
  });
});
