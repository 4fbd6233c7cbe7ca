// What docs/gitops.md says of Helm. The cases that need no real Helm are in unit/decision/helm.test.ts.
import { mkdir, readFile, symlink } from 'node:fs/promises';
import { delimiter, dirname, join } from 'node:path';
import { describe, expect } from 'vitest';
import { startProxy } from '../../src/local/api-proxy.ts';
import { BIN } from '../support/cli.ts';
import { test as e2e, until } from '../support/e2e.ts';
import { hook, openRelease } from '../support/helm.ts';
import { configMap, deployment, job, secret } from '../support/objects.ts';
import { ROOT, run } from '../support/run.ts';
import { expectRollouts, isReady, patchStatus, podUids, reasonBecomes, sweepOnce } from '../support/scenes.ts';

const test = e2e.extend({
  /** Aborted when the test ends, however it does, so that no Helm outlives it. */
  // oxlint-disable-next-line no-empty-pattern
  ending: async ({}, use) => {
    const controller = new AbortController();
    await use(controller.signal);
    controller.abort();
  },
});

const HOOK = hook('pre-install,pre-upgrade');
const OK = { ok: true };
const labels = { 'app.kubernetes.io/instance': 'web' };
const app = (value, annotations) => configMap('app', { value }, { annotations });
const webOf = (more) => deployment('web', { reads: [app()], labels, ...more });
const web = webOf();

/** A Job that runs until `endMigration`. */
function migration(name) {
  const endless = configMap('endless', { value: 'never-ready' }, { annotations: hook('pre-upgrade', 1) });
  return [endless, job(name, { reads: [endless], annotations: hook('pre-upgrade', 2), spec: { backoffLimit: 0 } })];
}

const migrationRuns = (ns, name) =>
  until('the migration to run', async () => (await ns.pods(job(name))).find(({ status }) => status.startTime));

const endMigration = async (ns, name, phase) => patchStatus(ns, await migrationRuns(ns, name), { phase });

/** The reason `release` comes only after the quiet period. */
const changeWaitsForHelm = (ns) =>
  until('the change to wait for Helm', async () => {
    const { reason, sources } = await ns.record(web);
    return reason === 'release' && sources['configmap/app'].state === 'pending';
  });

async function install(ns, major, objects, signal) {
  const release = await openRelease(ns, major, signal);
  expect(await release.upgrade(objects)).toMatchObject(OK);
  await ns.current(web);
  await ns.idle();
  return release;
}

describe.concurrent.for([3, 4])('with Helm %i', (major) => {
  test('a hook ConfigMap restarts nothing while the migration runs', async ({ ns, ending }) => {
    const release = await install(ns, major, [app('a', HOOK), web], ending);
    const pods = await podUids(ns, web);

    // Helm waits until the old hook has gone, so a finalizer lets us stop it between its delete and its create.
    await ns.patch(app(), { metadata: { finalizers: ['example.com/test'] } });
    const next = [app('b', HOOK), ...migration('migrate'), webOf({ image: 'example.com/app:2' })];
    const { child, ended } = await release.startUpgrade(next);
    await until('Helm to delete the hook', async () => (await ns.get(app())).metadata.deletionTimestamp);
    child.kill('SIGSTOP');
    await ns.patch(app(), { metadata: { finalizers: null } });
    await reasonBecomes(ns, web, 'release');
    expect(await ns.get(app())).toBeUndefined();
    child.kill('SIGCONT');

    await changeWaitsForHelm(ns);
    expect(await podUids(ns, web)).toEqual(pods);
    await endMigration(ns, 'migrate', 'Succeeded');
    expect(await ended).toMatchObject(OK);
    await expectRollouts(ns, web, 1);
    expect(await ns.saw(web)).toEqual([{ 'configmap/app': { value: 'b' } }]);
    expect(await ns.events(web, 'Restarted')).toEqual([]);
    expect(await ns.events(web, 'MissingConfig')).toEqual([]);
  });

  test('a failed migration blocks the restart, rolled back or not, until an upgrade succeeds', async ({
    ns,
    ending,
  }) => {
    const release = await install(ns, major, [app('a', HOOK), web], ending);
    const pods = await podUids(ns, web);

    for (const { revision, flags, statuses } of [
      { revision: 2, flags: [], statuses: ['deployed', 'failed'] },
      { revision: 3, flags: [release.atomic], statuses: ['superseded', 'failed', 'failed', 'deployed'] },
    ]) {
      const name = `migrate-${revision}`;
      const { ended } = await release.startUpgrade([app('b', HOOK), ...migration(name), web], ...flags);
      await changeWaitsForHelm(ns);
      await endMigration(ns, name, 'Failed');
      expect(await ended).toMatchObject({ ok: false });
      expect(await release.statuses()).toEqual(statuses);
      const isOfRevision = ({ message }) => message.includes(`revision ${revision} of the Helm release web`);
      const event = await until('the Warning', async () => (await ns.events(web, 'ReleaseFailed')).find(isOfRevision));
      expect(event.type).toBe('Warning');
      await sweepOnce(ns);
      expect(await ns.record(web)).toMatchObject({ reason: 'blocked' });
      expect(await podUids(ns, web)).toEqual(pods);
    }

    expect(await release.upgrade([app('b', HOOK), web])).toMatchObject(OK);
    await ns.current(web);
    await expectRollouts(ns, web, 1);
    expect(await ns.events(web, 'MissingConfig')).toEqual([]);
  });
});

describe.concurrent('a release whose Helm was killed', () => {
  test('holds only its own sources, for rolloutTimeout, and its data is not read', async ({
    stack,
    namespace,
    ending,
    onTestFinished,
  }) => {
    const replies = [];
    const proxy = await startProxy(stack.planes.local, async ({ url }, forward) => {
      const reply = await forward();
      if (/helm/.test(url)) replies.push(JSON.parse(reply.body));
      return reply;
    });
    onTestFinished(proxy.stop);
    const ns = await namespace({ address: proxy.address });
    const db = secret('db', { password: 'a' });
    const objects = [app('a'), webOf({ reads: [app(), db] })];
    await ns.apply(db);
    const release = await install(ns, 4, objects, ending);
    const { child, ended } = await release.startUpgrade([...objects, ...migration('migrate')]);
    await migrationRuns(ns, 'migrate');
    child.kill('SIGKILL');
    await ended;

    await ns.edit(db, { password: 'b' });
    await expectRollouts(ns, web, 1);
    expect(replies).toEqual([]);

    await ns.idle();
    await ns.edit(app(), { value: 'b' });
    await changeWaitsForHelm(ns);
    await ns.annotate(web, { 'reroll/rollout-timeout': '1s' });
    await ns.current(web);
    expect(await release.statuses()).toEqual(['deployed', 'pending-upgrade']);
    const fields = replies.flatMap(({ items }) => items.flatMap((item) => Object.keys(item)));
    expect(new Set(fields)).toEqual(new Set(['apiVersion', 'kind', 'metadata']));
  });
});

/** Runs the script of the manual, with this Helm and this checkout's CLI on its PATH. */
async function runRecipe(ns, release, signal) {
  const manual = await readFile(join(ROOT, 'docs/gitops.md'), 'utf8');
  const [, script] = /^### Rolling back bad config$[^]*?^```sh\n([^]*?)^```/m.exec(manual);
  const bin = join(ns.stack.dir, `bin-${ns.name}`);
  if (await mkdir(bin, { recursive: true })) await symlink(BIN, join(bin, 'reroll'));
  const PATH = [bin, dirname(release.program), dirname(process.execPath), process.env.PATH].join(delimiter);
  const NODE_COMPILE_CACHE = join(ROOT, '.reroll/compile-cache');
  const env = { ...release.env, PATH, NODE_COMPILE_CACHE, RELEASE: 'web', CHART: release.chart, NAMESPACE: ns.name };
  return run('sh', ['-c', script], { env, signal });
}

/** Backdates the Deployment's last progress, as a deadline short enough to wait for could end a sound rollout too. */
async function passProgressDeadline(ns) {
  const isBad = (saw) => saw?.['configmap/app'].value === 'never-ready';
  await until('a pod with the bad config', async () => (await ns.saw(web)).some(isBad));
  await until('the progress deadline to pass', async () => {
    const { metadata, status } = await ns.get(web);
    // The controller counts a change of the pods as progress, so it must have seen the new one.
    if (status.observedGeneration !== metadata.generation || status.replicas !== 2) return false;
    const conditions = status.conditions.map((one) => ({ ...one, lastUpdateTime: '2020-01-01T00:00:00Z' }));
    return patchStatus(ns, web, { conditions });
  });
}

describe.concurrent("the manual's script", () => {
  test.for([
    { major: 3, source: 'ConfigMap' },
    { major: 4, source: 'ConfigMap' },
    { major: 4, source: 'hook', annotations: hook('pre-install,pre-upgrade,pre-rollback') },
  ])('fails and rolls back a bad $source under Helm $major', async ({ major, annotations }, { ns, ending }) => {
    const release = await install(ns, major, [app('a', annotations), web], ending);
    // So that the previous revision is not the one to go back to.
    const invalid = webOf({ spec: { replicas: -1 } });
    expect(await release.upgrade([app('a', annotations), invalid])).toMatchObject({ ok: false });

    await release.writeChart([app('never-ready', annotations), web]);
    const [{ code, stdout, stderr }] = await Promise.all([runRecipe(ns, release, ending), passProgressDeadline(ns)]);
    expect(code, stderr).toBe(1);
    expect(stdout, stderr).toMatch(/web +failed[^]*web +current/);
    expect(await ns.saw(web)).toEqual([{ 'configmap/app': { value: 'a' } }]);
    expect((await ns.pods(web)).map(isReady)).toEqual([true]);
    // Helm's own `--wait` took the third for a success.
    expect(await release.statuses()).toEqual(['superseded', 'failed', 'superseded', 'deployed']);

    await release.writeChart([app('b', annotations), web]);
    expect(await runRecipe(ns, release, ending)).toMatchObject({ code: 0 });
    expect(await ns.saw(web)).toEqual([{ 'configmap/app': { value: 'b' } }]);
  });
});
