import { describe, expect } from 'vitest';
import { test, until } from '../support/e2e.ts';
import { configMap, statefulSet } from '../support/objects.ts';
import { eventsCome, installWeb, patchStatus, reasonBecomes } from '../support/scenes.ts';

const timeOut = (ns, workload) => ns.annotate(workload, { 'reroll/rollout-timeout': '1s' });

describe.concurrent('a rollout that fails names', () => {
  test('the quota that is full', async ({ ns }) => {
    const { config, web } = await installWeb(ns);
    const hard = { pods: '1' };
    const quota = { apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name: 'team-pods' }, spec: { hard } };
    await ns.apply(quota);
    // The local control plane runs no quota controller.
    await patchStatus(ns, quota, { hard, used: hard });
    const pod = { metadata: { name: 'trial' }, spec: web.spec.template.spec };
    const trial = { method: 'POST', path: `/api/v1/namespaces/${ns.name}/pods`, query: { dryRun: 'All' }, body: pod };
    await until('the quota to be in force', () =>
      ns.api.request(trial).then(
        () => false,
        ({ status }) => status === 403,
      ),
    );

    await ns.edit(config, { value: 'b' });
    await until('the condition', async () => JSON.stringify((await ns.get(web)).status).includes('ReplicaFailure'));
    await timeOut(ns, web);
    expect(await eventsCome(ns, web, 'RolloutFailed')).toEqual([
      expect.stringMatching(/its controller says FailedCreate: .*exceeded quota: team-pods/),
    ]);
  });

  test('the broken pod that a StatefulSet keeps after the fix', async ({ ns }) => {
    const config = configMap('app', { value: 'a' });
    const db = statefulSet('db', { reads: [config], spec: { replicas: 2 } });
    await ns.install(config, db);
    await ns.edit(config, { value: 'never-ready' });
    await until('the broken pod', async () => JSON.stringify(await ns.saw(db)).includes('never-ready'));
    await timeOut(ns, db);
    expect((await reasonBecomes(ns, db, 'rollout-failed')).message).toMatch(
      /; container app of pod\/db-1 is not ready$/,
    );

    await ns.edit(config, { value: 'b' });
    const advice = 'pod/db-1 has an older template and is not Ready, so the StatefulSet keeps it: delete it';
    await until('the advice', async () => (await ns.record(db)).message.endsWith(advice));
    await ns.remove({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'db-1' } });
    await ns.current(db);
  });
});
