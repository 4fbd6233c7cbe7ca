import { describe, expect } from 'vitest';
import { abort, promote, rollout, startArgo } from '../support/argo.ts';
import { reroll } from '../support/cli.ts';
import { test as base, until } from '../support/e2e.ts';
import { AUTO, configMap } from '../support/objects.ts';
import {
  eventsCome,
  isReady,
  reasonBecomes,
  release,
  setImage,
  sweepOnce,
  warningsCome,
  watchObject,
} from '../support/scenes.ts';

const test = base.extend({
  ns: async ({ namespace }, use) => {
    const ns = await namespace({ settings: { kinds: ['Rollout'] } });
    const stop = await startArgo(ns);
    await use(ns);
    await stop();
  },
});

const config = configMap('app', { value: 'a' });
const RESTART = { 'reloader.stakater.com/rollout-strategy': 'restart' };

/** Waits until it has this phase, and two pods that are Ready. */
const restsIn = (ns, web, phase) =>
  until(`the Rollout to be ${phase}`, async () => {
    const { metadata, status } = await ns.get(web);
    const isObserved = status.observedGeneration === `${metadata.generation}`;
    const pods = await ns.pods(web);
    return isObserved && status.phase === phase && pods.length === 2 && pods.every(isReady);
  });

async function install(ns, annotations) {
  const web = rollout('web', { reads: [config], annotations: { ...AUTO, ...annotations } });
  await ns.apply(config, web);
  await restsIn(ns, web, 'Healthy');
  await ns.settled();
  return web;
}

async function abortFully(ns, web) {
  await abort(ns, web);
  await until('the canary pod to go', async () => !(await ns.get(web)).status.updatedReplicas);
  await restsIn(ns, web, 'Degraded');
}

/** The image's tag and the value of each pod. */
async function running(ns, web) {
  const tags = (await ns.pods(web)).map(({ spec }) => spec.containers[0].image.split(':')[1]);
  return (await ns.saw(web)).map((saw, at) => `${tags[at]}:${saw?.['configmap/app'].value}`).sort();
}

describe.concurrent('an Argo Rollout with a pause step, after a release of config and image', () => {
  async function releaseToCanary(ns, web) {
    await release(ns, web, config, { value: 'b' });
    await restsIn(ns, web, 'Paused');
    expect(await running(ns, web)).toEqual(['1:a', '2:b']);
  }

  test('has its stable pods restarted once if the canary is aborted, with the restart strategy', async ({
    ns,
    onTestFinished,
  }) => {
    const web = await install(ns, RESTART);
    const restarts = new Set();
    onTestFinished(await watchObject(ns, web, ({ spec }) => spec.restartAt && restarts.add(spec.restartAt)));
    await releaseToCanary(ns, web);
    await sweepOnce(ns);
    expect(restarts.size).toBe(0);

    await abortFully(ns, web);
    await until('the stable pods to be current', async () => (await running(ns, web)).join() === '1:b,1:b');
    await ns.sweep();
    expect(restarts.size).toBe(1);
    expect(await ns.events(web, 'Restarted')).toHaveLength(1);
    expect((await ns.get(web)).status.abort).toBe(true);
  });

  test('has its stable pods reported if the canary is aborted, by default', async ({ ns }) => {
    const web = await install(ns);
    await releaseToCanary(ns, web);
    const { spec } = await ns.get(web);
    await abortFully(ns, web);
    await reasonBecomes(ns, web, 'stale-pods');
    await sweepOnce(ns);
    expect(await warningsCome(ns, web, 'StalePods')).toHaveLength(1);
    expect(await running(ns, web)).toEqual(['1:a', '1:b']);
    expect((await ns.get(web)).spec).toEqual(spec);
  });

  test('may await promotion until the timeout, and is current once promoted', async ({ ns }) => {
    const web = await install(ns);
    await releaseToCanary(ns, web);
    const { spec } = await ns.get(web);
    await sweepOnce(ns);
    await reasonBecomes(ns, web, 'replacing');
    expect(await ns.events(web)).toEqual([]);

    await ns.annotate(web, { 'reroll/rollout-timeout': '1s' });
    await reasonBecomes(ns, web, 'stale-pods');
    expect(await warningsCome(ns, web, 'StalePods')).toHaveLength(1);

    await promote(ns, web);
    await restsIn(ns, web, 'Healthy');
    await ns.sweep();
    expect(await ns.record(web)).toMatchObject({ reason: 'current' });
    expect(await running(ns, web)).toEqual(['2:b', '2:b']);
    expect((await ns.get(web)).spec).toEqual(spec);
  });
});

describe.concurrent("Argo's restart strategy ends in RolledOut once the pods are new", () => {
  test.for([
    ['with no canary', 'Healthy', ['1:b', '1:b']],
    ['while an unrelated canary is paused', 'Paused', ['1:b', '2:b']],
    ['while an unrelated canary is aborted', 'Degraded', ['1:b', '1:b']],
  ])('%s', async ([, phase, pods], { ns }) => {
    const web = await install(ns, RESTART);
    if (phase !== 'Healthy') {
      await setImage(ns, web, 'example.com/app:2');
      await restsIn(ns, web, 'Paused');
    }
    if (phase === 'Degraded') await abortFully(ns, web);

    await ns.edit(config, { value: 'b' });
    await eventsCome(ns, web, 'RolledOut');
    expect(await running(ns, web)).toEqual(pods);
    await ns.sweep();
    expect((await ns.events(web)).map(({ reason }) => reason)).toEqual(['Restarted', 'RolledOut']);
    expect((await ns.get(web)).status.phase).toBe(phase);
  });
});

test.concurrent('reroll wait returns when a restart in place has replaced the pods', async ({ ns }) => {
  const web = await install(ns, RESTART);
  await ns.edit(config, { value: 'b' });
  expect(await reroll(['wait', 'cm/app', '-n', ns.name, '--kubeconfig', ns.kubeconfig])).toMatchObject({ code: 0 });
  expect(await running(ns, web)).toEqual(['1:b', '1:b']);
});
