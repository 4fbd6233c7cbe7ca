// The bundle of watch on a stack with no schedule at all, so that each test says when a run begins and ends.
import { createServer } from 'node:net';
import { afterEach, beforeAll, describe, expect } from 'vitest';
import { putCredentials, putEntry } from '../../src/fleet/write.ts';
import { listen } from '../../src/local/loopback.ts';
import { CLUSTERS_PER_RUN } from '../../src/model/limits.ts';
import { test as base, until } from '../support/e2e.ts';
import { configMap, deployment, secret } from '../support/objects.ts';
import { setImage } from '../support/scenes.ts';
import { startOwnStack } from '../support/stack.ts';
import { startWatchProxy } from '../support/watch-proxy.ts';

const FEED = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'reroll-feed', namespace: 'reroll-system' } };
/** Under cluster ids of their own. */
const OTHERS = ['hung', 'silent', 'sound'];

let stack;
beforeAll(async () => {
  stack = await startOwnStack({
    audit: false,
    schedule: false,
    watchSchedule: false,
    settings: { feed: 'watch', ignoreNamespaces: OTHERS },
  });
  return () => stack.stop();
});
afterEach(() => stack.functions.kill('watch'));

const test = base.extend({ ns: async ({ namespace }, use) => use(await namespace({ stack })) });

const startRun = (event = {}) => void stack.functions.invoke('watch', event).catch(() => undefined);
const sweeps = () =>
  stack.queue.sent({ cluster: 'local' }).filter(({ notice }) => notice.scope === 'cluster' && notice.sweep);
const writesTo = ({ name }, { metadata }) =>
  stack.queue
    .sent({ namespace: name })
    .flatMap(({ notice }) => (notice.dueAt ? [] : notice.writes.filter((write) => write.name === metadata.name)));
const served = (cluster = 'local') =>
  until('the queue to be served', async () => (await stack.queue.pending({ cluster })).length === 0);
const checkpointText = async (ns) => (await ns.get(FEED))?.data['watch.local'];

const checkpointPasses = (ns, { metadata }) =>
  until('the checkpoint', async () => {
    const { resourceVersions } = JSON.parse(await checkpointText(ns));
    return (
      Object.keys(resourceVersions).length === 6 &&
      Number(resourceVersions['/api/v1/configmaps']) >= Number(metadata.resourceVersion)
    );
  });

/** Leaves a run going, and a checkpoint from after the installation. */
async function installWeb(ns) {
  const config = configMap('app', { value: 'a' });
  const web = deployment('web', { reads: [config] });
  await ns.apply(config, web);
  await ns.current(web);
  startRun();
  await until('a record', () => ns.record(web));
  await checkpointPasses(ns, await ns.get(config));
  await served();
  return { config, web };
}

async function expectRollouts(ns, web, count, cluster) {
  await ns.current(web);
  await served(cluster);
  expect(await ns.rollouts(web)).toBe(count);
}

describe('watch', () => {
  test('gives one rollout for an edit between runs, after a kill, across a restart of the API server, and past its checkpoint', async ({
    ns,
  }) => {
    const { config, web } = await installWeb(ns);
    const before = sweeps().length;

    await stack.functions.kill('watch');
    await ns.edit(config, { value: 'b' });
    startRun();
    await expectRollouts(ns, web, 1);

    // This run is killed with the write in hand.
    stack.queue.refuse((action) => (action === 'SendMessageBatch' ? 500 : undefined));
    await ns.edit(config, { value: 'c' });
    await until('a refusal', () => stack.functions.logs('notices not sent').length > 0);
    await stack.functions.kill('watch');
    stack.queue.refuse();
    startRun();
    await expectRollouts(ns, web, 2);
    expect(sweeps()).toHaveLength(before);

    await stack.functions.kill('watch');
    startRun();
    await checkpointPasses(ns, await ns.create(configMap('other', {})));
    await stack.apiServer.stop();
    await stack.apiServer.start();
    await ns.edit(config, { value: 'd' });
    // On a busy machine the run may have ended by now, as it would before its successor.
    await until(
      'the restart',
      async () => {
        if (!stack.functions.workers('watch').some(({ busy }) => busy)) startRun();
        return (await ns.rollouts(web)) === 3;
      },
      { interval: 1000 },
    );
    await expectRollouts(ns, web, 3);

    // A new API server has no events from before its start.
    await stack.functions.kill('watch');
    const edited = await ns.edit(config, { value: 'e' });
    await stack.apiServer.stop();
    await stack.apiServer.start();
    const expired = stack.functions.logs('watch expired').length;
    startRun();
    await expectRollouts(ns, web, 4);
    expect(stack.functions.logs('watch expired').length).toBeGreaterThan(expired);
    expect(writesTo(ns, config).map((write) => write.resourceVersion)).not.toContain(edited.metadata.resourceVersion);
    expect(await stack.queue.deadLetters()).toEqual([]);
  });

  test('gives one rollout for a release that two runs hear, and that a third replays later', async ({ ns }) => {
    const { config, web } = await installWeb(ns);
    const checkpoint = await checkpointText(ns);
    startRun();
    await stack.delivery.pause({ namespace: ns.name });
    const { resourceVersion } = (await ns.edit(config, { value: 'b' })).metadata;
    await setImage(ns, web, 'example.com/app:2');
    const heard = () => writesTo(ns, config).filter((write) => write.resourceVersion === resourceVersion);
    await until('both runs', () => heard().length === 2);
    stack.delivery.resume({ namespace: ns.name });
    await expectRollouts(ns, web, 1);

    await stack.functions.kill('watch');
    await ns.edit(FEED, { 'watch.local': checkpoint });
    startRun();
    await until('the replay', () => heard().length === 3);
    await expectRollouts(ns, web, 1);
    expect(heard().map(({ at }) => at)).toEqual([undefined, undefined, undefined]);
  });

  test("keeps a Secret's value, which client-side apply puts into its metadata, out of notices, logs and checkpoints", async ({
    ns,
  }) => {
    const values = ['hunter2-first', 'hunter2-second'];
    const apply = (password) =>
      ns.kubectl(['apply', '-f', '-'], { input: JSON.stringify({ ...secret('db', {}), stringData: { password } }) });
    const web = deployment('web', { reads: [secret('db', {})] });
    await installWeb(ns);
    await apply(values[0]);
    await ns.apply(web);
    await expectRollouts(ns, web, 1);
    await apply(values[1]);
    await expectRollouts(ns, web, 2);
    await checkpointPasses(ns, await ns.create(configMap('other', {})));

    expect(JSON.stringify((await ns.get(secret('db', {}))).metadata)).toContain(values[1]);
    expect(writesTo(ns, secret('db', {})).at(-1).manager).toBe('kubectl-client-side-apply');
    const everything = JSON.stringify([
      stack.queue.sent(),
      stack.functions.logs(),
      await ns.get(FEED),
      await ns.events(),
      await ns.record(web),
    ]);
    for (const value of values) for (const form of [value, btoa(value)]) expect(everything).not.toContain(form);
  });

  async function register(id, settings, address) {
    const { server, token, certificate } = stack.planes.local;
    await putCredentials(stack.store, id, { token });
    await putEntry(stack.store, id, {
      address: { server, ca: certificate.ca, ...address },
      settings: { ignoreNamespaces: [], ...settings },
    });
  }

  test('serves the others while one cluster hangs, and reopens a watch that has gone silent', async ({
    namespace,
    onTestFinished,
  }) => {
    const mute = createServer((socket) => socket.on('error', () => undefined).resume());
    const proxy = await startWatchProxy(stack.planes.local);
    onTestFinished(async () => {
      for (const id of OTHERS) await stack.store.delete(`clusters/${id}`);
      mute.close();
      proxy.stop();
    });
    const addresses = { hung: { server: `https://127.0.0.1:${await listen(mute)}` }, silent: proxy.address };
    const config = configMap('app', { value: 'a' });
    const web = deployment('web', { reads: [config] });
    const [silent, sound] = [await namespace({ stack, name: 'silent' }), await namespace({ stack, name: 'sound' })];
    for (const ns of [silent, sound]) await ns.apply(config, web).then(() => ns.current(web));
    for (const id of OTHERS) await register(id, { namespaces: [id] }, addresses[id]);
    startRun({ clusters: OTHERS });
    for (const ns of [silent, sound]) await until('a record', () => ns.record(web)).then(() => served(ns.name));

    // The proxy passes on nothing more of the watch that is open, be it the first or a later one.
    (await until('the watch', () => proxy.watches('silent/configmaps').findLast(({ isOpen }) => isOpen))).silence();
    for (const ns of [silent, sound]) await ns.edit(config, { value: 'b' });
    await expectRollouts(sound, web, 1, 'sound');
    await expectRollouts(silent, web, 1, 'silent');

    const failures = stack.functions.logs('watch failed').map(({ text }) => JSON.parse(text));
    const of = (id) => failures.filter(({ cluster }) => cluster === id).map(({ error }) => error);
    expect(of('silent')).toEqual([expect.stringContaining('the watch is silent')]);
    expect(of('hung')).toContainEqual(expect.stringContaining('no answer within 10s'));
    expect(of('sound')).toEqual([]);
    expect(failures.filter((one) => !one.function_request_id)).toEqual([]);
  });

  test('hands the clusters past its share to another run', async ({ ns, onTestFinished }) => {
    const ids = Array.from({ length: CLUSTERS_PER_RUN + 1 }, (_, at) => `many-${String(at).padStart(2, '0')}`);
    for (const id of ids) await register(id, { namespaces: [ns.name], kinds: ['Deployment'], secrets: 'none' });
    for (const cluster of ids) await stack.delivery.pause({ cluster });
    onTestFinished(() => Promise.all(ids.map((id) => stack.store.delete(`clusters/${id}`))));
    const config = configMap('app', { value: 'a' });
    const told = (isWanted) =>
      stack.queue.sent().filter(({ notice }) => ids.includes(notice.cluster) && isWanted(notice));
    const clustersOf = (messages) => messages.map(({ notice }) => notice.cluster).sort();

    startRun();
    await until('a sweep of each', () => new Set(clustersOf(told(({ sweep }) => sweep))).size === ids.length);
    let edits = 0;
    const version = await until('an edit that each hears', async () => {
      const { resourceVersion } = (await (edits++ === 0 ? ns.create(config) : ns.edit(config, { value: `${edits}` })))
        .metadata;
      const isThisEdit = ({ writes }) => writes.some((write) => write.resourceVersion === resourceVersion);
      await until('its notices', () => told(isThisEdit).length >= ids.length, { timeout: 15_000 });
      return isThisEdit;
    });
    expect(clustersOf(told(version))).toEqual(ids);
    expect(stack.functions.workers('watch').filter(({ busy }) => busy)).toHaveLength(2);
  });

  test('ends at once where no cluster has the watch feed, and refuses an event that is none of its own', async () => {
    await register('audited', { feed: 'audit' });
    const sent = stack.queue.sent().length;
    await stack.functions.invoke('watch', { clusters: ['audited', 'unknown'] });
    expect(stack.queue.sent()).toHaveLength(sent);
    await expect(stack.functions.invoke('watch', { clusters: 'all' })).rejects.toThrow(
      'not an event for watch: clusters',
    );
  });
});
