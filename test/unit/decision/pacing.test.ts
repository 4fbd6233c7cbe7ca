import { describe, expect, test } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../../src/model/duration.ts';
import { AUTO, configMap, cronJob, deployment, statefulSet } from '../../support/objects.ts';
import { DONE, namespaceOf, podOf } from '../../support/passes.ts';
import { decideOn, START, workloadOf } from '../../support/snapshot.ts';

const [app, flags] = [configMap('app', { value: 'a' }), configMap('flags', { value: 'a' })];
const reading = (name, annotations, reads = [app]) =>
  deployment(name, { reads, annotations: { ...AUTO, ...annotations } });

describe('a bad value goes no further than the first workload', () => {
  /** `next` comes after `canary`, and `late` is held until the test releases it. */
  function canaryRolling() {
    const ns = namespaceOf(
      [
        reading('canary', {}, [app, flags]),
        reading('next', { 'reroll/after': 'deployment/canary' }),
        reading('late', { 'reroll/hold': 'true' }),
      ],
      [app, flags],
    );
    ns.edit('app', 'bad');
    expect(ns.pass()).toMatchObject({ canary: { verdict: 'restart' }, next: { reason: 'after' } });
    return ns;
  }
  const release = (ns) => delete ns.workloads.late.metadata.annotations['reroll/hold'];
  function undo(ns) {
    delete ns.workloads.canary.spec.template.spec.containers[0].env;
    ns.workloads.canary.status = DONE;
  }
  function heal(ns) {
    ns.workloads.canary.status = DONE;
    ns.pods.canary = [podOf('canary-1', { createdAt: ns.now + SECOND })];
  }

  test('when its rollout is undone in time', () => {
    const ns = canaryRolling();
    undo(ns);
    const blocked = { reason: 'blocked', message: expect.stringContaining('deployment/canary') };
    expect(ns.pass()).toMatchObject({ canary: { reason: 'stamp-reverted' }, next: blocked });
    expect(ns.pass(HOUR).next).toMatchObject(blocked);

    ns.edit('app', 'good');
    expect(ns.pass()).toMatchObject({ canary: { verdict: 'restart' }, next: { reason: 'after' } });
    heal(ns);
    expect(ns.pass().next.verdict).toBe('restart');
  });

  test('when its rollout is undone after it has failed', () => {
    const ns = canaryRolling();
    expect(ns.pass(15 * MINUTE).canary.reason).toBe('rollout-failed');
    release(ns);
    undo(ns);
    const blocked = { canary: { reason: 'stamp-reverted' }, next: { reason: 'blocked' }, late: { reason: 'blocked' } };
    expect(ns.pass()).toMatchObject(blocked);
    expect(ns.pass(HOUR)).toMatchObject(blocked);

    heal(ns);
    expect(ns.pass()).toMatchObject({ next: { verdict: 'restart' }, late: { verdict: 'restart' } });
  });

  test('when its gates become unreadable in mid-rollout', () => {
    const ns = canaryRolling();
    ns.workloads.canary.metadata.annotations['reroll/readiness-gates'] = 'a b c';
    heal(ns);
    expect(ns.pass()).toMatchObject({ canary: { reason: 'gates' }, next: { reason: 'after' } });
    delete ns.workloads.canary.metadata.annotations['reroll/readiness-gates'];
    expect(ns.pass().next.verdict).toBe('restart');
  });

  test('when its rollout is paused', () => {
    const ns = canaryRolling();
    ns.workloads.canary.spec.paused = true;
    expect(ns.pass().next.reason).toBe('after');
    expect(ns.pass(15 * MINUTE)).toMatchObject({
      canary: { reason: 'rollout-failed', message: expect.stringContaining('it is paused') },
      next: { reason: 'blocked' },
    });

    ns.workloads.canary.spec.paused = false;
    heal(ns);
    expect(ns.pass()).toMatchObject({ canary: { reason: 'rolled-out' }, next: { verdict: 'restart' } });
  });

  test('when another source restarts it after it has failed', () => {
    const ns = canaryRolling();
    ns.pass(15 * MINUTE);
    release(ns);
    for (const value of ['b', 'c']) {
      ns.edit('flags', value);
      expect(ns.pass().canary.verdict).toBe('restart');
      expect(ns.pass().late.reason).toBe('blocked');
    }
    heal(ns);
    expect(ns.pass().late.verdict).toBe('restart');
  });

  test('when it is paused after it has failed, and another source changes', () => {
    const ns = canaryRolling();
    ns.pass(15 * MINUTE);
    release(ns);
    ns.workloads.canary.spec.paused = true;
    ns.edit('flags', 'b');
    expect(ns.pass().canary.verdict).toBe('restart');
    expect(ns.pass()).toMatchObject({ next: { reason: 'blocked' }, late: { reason: 'blocked' } });
  });

  test('when another source restarts it before it fails', () => {
    const ns = canaryRolling();
    ns.edit('flags', 'b');
    ns.pass();
    release(ns);
    expect(ns.pass(15 * MINUTE).late.reason).toBe('blocked');
  });
});

test.each([
  ['had an unready pod', { ...DONE, replicas: 2 }, 'restarted'],
  ['had a spec that its controller had yet to see', { ...DONE, observedGeneration: -1 }, 'blocked'],
])('a rollout fails for a workload that %s, and a held neighbour is released', (_, status, reason) => {
  const ns = namespaceOf([reading('first'), reading('late', { 'reroll/hold': 'true' })], [app]);
  ns.workloads.first.status = status;
  ns.edit('app', 'b');
  ns.pass();
  expect(ns.pass(15 * MINUTE).first.reason).toBe('rollout-failed');
  delete ns.workloads.late.metadata.annotations['reroll/hold'];
  expect(ns.pass().late.reason).toBe(reason);
});

test('an undone restart blocks neither a mere neighbour nor the change of another source', () => {
  const ns = namespaceOf(
    [
      reading('owned'),
      reading('neighbour', { 'reroll/hold': 'true' }),
      reading('next', { 'reroll/after': 'deploy/owned' }, [flags]),
    ],
    [app, flags],
  );
  ns.edit('app', 'b');
  ns.pass();
  delete ns.workloads.owned.spec.template.spec.containers[0].env;
  ns.workloads.owned.status = DONE;
  delete ns.workloads.neighbour.metadata.annotations['reroll/hold'];
  ns.edit('flags', 'b');
  expect(ns.pass()).toMatchObject({
    owned: { reason: 'stamp-reverted' },
    neighbour: { verdict: 'restart' },
    next: { verdict: 'restart' },
  });
});

test('the requeues for a slot slow down with the wait for it, not with the hold before it', () => {
  const ns = namespaceOf([reading('web')], [app], { maxConcurrentRollouts: 1, hold: true });
  ns.edit('app', 'b');
  ns.pass();
  ns.settings.hold = false;
  expect(ns.pass(8 * HOUR).web).toMatchObject({ reason: 'slot', requeueAt: ns.now + 5 * SECOND });
  const gap = ns.pass(8 * MINUTE).web.requeueAt - ns.now;
  expect(gap).toBeGreaterThanOrEqual(MINUTE);
  expect(gap).toBeLessThanOrEqual(2 * MINUTE);
});

test('a gated rollout that is scaled to zero frees its slot', () => {
  const gated = reading('gated', { 'reroll/readiness-gates': 'warm=true' });
  const ns = namespaceOf([gated, reading('web', {}, [flags])], [app, flags], { maxConcurrentRollouts: 1 });
  ns.slots = [{ name: 'slot' }];
  ns.edit('app', 'b');
  ns.pass();
  ns.edit('flags', 'b');
  const heldByGated = () => [{ name: 'slot', holderUid: 'uid-gated', holder: workloadOf(ns.workloads.gated) }];
  ns.slots = heldByGated();
  expect(ns.pass().web).toMatchObject({ reason: 'slot', message: expect.stringContaining('deployment/gated') });
  ns.workloads.gated.spec.replicas = 0;
  ns.slots = heldByGated();
  expect(ns.pass().web.verdict).toBe('restart');
});

test('requeues alone carry a restart to a window that is hours away', () => {
  const ns = namespaceOf([reading('web', { 'reroll/window': '02:00-04:00' })], [app]);
  ns.edit('app', 'b');
  let { web } = ns.pass();
  while (web.verdict === 'wait') {
    expect(ns.requeue.at - ns.now).toBeLessThanOrEqual(900 * SECOND);
    ({ web } = ns.pass(ns.requeue.at - ns.now));
  }
  expect([web.verdict, ns.now]).toEqual(['restart', Date.parse('2026-01-06T02:00:00Z')]);
});

describe('eviction', () => {
  const EVICT = { ...AUTO, 'reroll/strategy': 'evict' };
  const db = statefulSet('db', { reads: [app], annotations: EVICT, spec: { replicas: 3 } });
  function evicting(workload) {
    const ns = namespaceOf([workload], [app], { allowEviction: true });
    ns.pods.db = ['db-0', 'db-1', 'db-2'].map((name) => podOf(name));
    ns.edit('app', 'b');
    expect(ns.pass().db.verdict).toBe('restart');
    return ns;
  }
  const evicted = ({ db }) => db.action?.pods.map(({ name }) => name) ?? [];

  test('goes on after a long hold, with its whole timeout and quick requeues', () => {
    const ns = evicting(db);
    ns.settings.hold = true;
    expect(evicted(ns.pass())).toEqual([]);
    ns.settings.hold = false;
    const released = ns.pass(HOUR);
    expect(released.db).toMatchObject({ reason: 'evicting', requeueAt: ns.now + 5 * SECOND });
    expect(evicted(released)).toEqual(['db-2']);
    ns.pods.db[2].terminating = true;
    expect(ns.pass(14 * MINUTE).db.reason).toBe('evicting');
    expect(ns.pass(MINUTE).db.reason).toBe('rollout-failed');
  });

  test('stops when allowEviction is turned off, whatever the annotation says by then', () => {
    const ns = evicting(db);
    delete ns.workloads.db.metadata.annotations['reroll/strategy'];
    ns.settings.allowEviction = false;
    const verdicts = ns.pass();
    expect(evicted(verdicts)).toEqual([]);
    expect(verdicts.db.message).toContain('allowEviction');
  });

  const widget = { ...db, kind: 'Widget', spec: { template: db.spec.template }, status: {} };

  test('counts a terminating pod of a custom resource that does not say how many it wants', () => {
    const ns = evicting(widget);
    expect(evicted(ns.pass())).toEqual(['db-2']);
    ns.pods.db[2].terminating = true;
    expect(evicted(ns.pass())).toEqual([]);
  });

  test('spares a pod that no controller would bring back', () => {
    const ns = evicting(widget);
    ns.pods.db.push(podOf('debug-9', { owner: undefined }));
    expect(evicted(ns.pass())).toEqual(['db-2']);
  });
});

test.each(['hold', 'dryRun'])('%s keeps back a Job that is pending but has not been made', (setting) => {
  const ns = namespaceOf([cronJob('nightly', { reads: [app] })], [app]);
  ns.edit('app', 'b');
  expect(ns.pass().nightly.record.run.pending).toEqual(['configmap/app']);
  ns.settings[setting] = true;
  expect(ns.pass().nightly).toMatchObject({ verdict: 'wait', action: undefined });
  ns.settings[setting] = false;
  expect(ns.pass().nightly.action.type).toBe('job');
});

test('a change that comes while a Job is being created gets a requeue', () => {
  const ns = namespaceOf([cronJob('nightly', { reads: [app] })], [app]);
  ns.edit('app', 'b');
  ns.pass();
  ns.edit('app', 'c');
  expect(ns.pass().nightly).toMatchObject({ action: { type: 'job' }, requeueAt: ns.now + SECOND });
});

test.each([
  ['before', START + MINUTE, 'restarted'],
  ['after', START + 3 * MINUTE, 'adopted'],
])("a CronJob has lost its record, and Reroll's last Job is from %s the change", (_, createdAt, reason) => {
  const writes = [
    { resource: 'configmaps', name: 'app', verb: 'patch', at: new Date(START + 2 * MINUTE).toISOString() },
  ];
  const runs = [{ name: 'nightly-1', createdAt, finished: true }];
  expect(decideOn([cronJob('nightly', { reads: [app] })], [app], { writes, runs }).verdicts[0].reason).toBe(reason);
});

test("a Job's name leaves room for the index of an Indexed Job", () => {
  const name = 'n'.repeat(52);
  const ns = namespaceOf([cronJob(name, { reads: [app] })], [app]);
  ns.edit('app', 'b');
  ns.pass();
  expect(`${ns.pass()[name].action.job.metadata.name}-99999`.length).toBeLessThanOrEqual(63);
});

test('a Job that is pending is dropped once its CronJob is suspended', () => {
  const ns = namespaceOf([cronJob('nightly', { reads: [app] })], [app]);
  ns.edit('app', 'b');
  ns.pass();
  for (const suspend of [true, false]) {
    ns.workloads.nightly.spec.suspend = suspend;
    expect(ns.pass().nightly).toMatchObject({ reason: 'suspended', action: undefined });
  }
});

test('fixes of a failed rollout skip the backoff, but not without end', () => {
  const ns = namespaceOf([reading('web', { 'reroll/rollout-timeout': '1s' })], [app]);
  const verdicts = Array.from({ length: 30 }, (_, at) => {
    ns.edit('app', `${at}`);
    return ns.pass(5 * SECOND).web.verdict;
  });
  expect(verdicts).toEqual([...Array(10).fill('restart'), ...Array(20).fill('wait')]);
  expect(ns.pass(15 * MINUTE).web.verdict).toBe('restart');
});
