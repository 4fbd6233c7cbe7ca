import { describe, expect, test } from 'vitest';
import { outcomeOf } from '../../../src/decision/queries.ts';
import { MINUTE, SECOND } from '../../../src/model/duration.ts';
import { AUTO, configMap, cronJob, deployment, ownedBy, statefulSet } from '../../support/objects.ts';
import { DONE, namespaceOf, podOf } from '../../support/passes.ts';
import { decideOn, START, withRecord, workloadOf } from '../../support/snapshot.ts';

const app = configMap('app', { value: 'a' });
const reading = (name, annotations) => deployment(name, { reads: [app], annotations: { ...AUTO, ...annotations } });
const request = (ns, name, value = 'r1') => (ns.workloads[name].metadata.annotations['reroll/requested-at'] = value);
const outcome = (ns, name = 'web') => outcomeOf(workloadOf(ns.workloads[name]));

describe('a request', () => {
  const settings = { quietPeriod: '1h' };

  test('ends the quiet period of earlier changes for good, and not that of later ones', () => {
    const ns = namespaceOf([reading('web', { 'reroll/hold': 'true' })], [app], settings);
    ns.edit('app', 'b');
    request(ns, 'web');
    expect(ns.pass().web).toMatchObject({ reason: 'hold', record: { request: 'r1' } });
    delete ns.workloads.web.metadata.annotations['reroll/hold'];
    expect(ns.pass().web.verdict).toBe('restart');
    ns.edit('app', 'c');
    expect(ns.pass().web.reason).toBe('quiet');
  });

  test.for([
    ['pause-period', { 'deployment.reloader.stakater.com/pause-period': '1h' }],
    ['window', { 'reroll/window': '02:00-03:00' }],
  ])('does not lift the %s', ([reason, annotations]) => {
    const ns = namespaceOf([reading('web', annotations)], [app], settings);
    ns.edit('app', 'b');
    request(ns, 'web');
    expect([ns.pass().web.reason, outcome(ns)]).toEqual([reason, { state: 'waiting' }]);
  });

  test('is answered for a workload that an operator owns, but only on its own notice', () => {
    const operator = { apiVersion: 'example.com/v1', kind: 'App', metadata: { name: 'app', uid: 'uid-operator' } };
    const web = ownedBy(operator, reading('web', { 'reroll/requested-at': 'r1' }));
    const recordAfter = (manager) => {
      const writes = [
        { resource: 'deployments.apps', name: 'web', verb: 'patch', at: '2026-01-05T12:59:59Z', manager },
      ];
      return decideOn([web], [app], { snapshot: { trigger: { writes, everything: false, dueAt: [] } } }).verdicts[0]
        .record;
    };
    expect([recordAfter('reroll-wait')?.request, recordAfter('operator')]).toEqual(['r1', undefined]);
  });
});

describe('the outcome of a wait', () => {
  function rolling(annotations) {
    const ns = namespaceOf([reading('web', annotations)], [app]);
    ns.edit('app', 'b');
    ns.pass();
    return ns;
  }

  test("follows from the workload's status before the record has it", () => {
    const ns = rolling();
    expect(outcome(ns)).toEqual({ state: 'rolling', needsPass: false });
    const conditions = [{ type: 'Progressing', status: 'False', reason: 'ProgressDeadlineExceeded' }];
    ns.workloads.web.status = { ...DONE, observedGeneration: 1, replicas: 2, conditions };
    expect(outcome(ns)).toEqual({ state: 'failed', isRecorded: false });
    ns.workloads.web.status = DONE;
    expect(outcome(ns)).toEqual({ state: 'current' });
  });

  test('needs a pass where there are readiness gates', () => {
    const ns = rolling({ 'reroll/readiness-gates': 'cache=warm' });
    ns.workloads.web.status = DONE;
    expect(outcome(ns)).toEqual({ state: 'rolling', needsPass: true });
  });

  test('is no success when an undo has ended the rollout, before a pass or after', () => {
    const ns = rolling();
    delete ns.workloads.web.spec.template.spec.containers[0].env;
    ns.workloads.web.status = DONE;
    expect(outcome(ns)).toEqual({ state: 'waiting' });
    ns.pass();
    expect(outcome(ns)).toEqual({ state: 'stale', isRecorded: true });
  });

  test('is no success while required config is missing, though the rollout ends', () => {
    const ns = rolling();
    delete ns.sources.app;
    expect(ns.pass().web.reason).toBe('restarted');
    ns.workloads.web.status = DONE;
    expect(outcome(ns)).toEqual({ state: 'waiting' });
  });

  test('is no failure while the fix of a failed rollout waits its turn', () => {
    const ns = rolling();
    expect(ns.pass(16 * MINUTE).web.reason).toBe('rollout-failed');
    ns.workloads.web.metadata.annotations['reroll/hold'] = 'true';
    ns.edit('app', 'c');
    ns.pass();
    expect(outcome(ns)).toEqual({ state: 'waiting' });
  });

  const SURGING = { ...DONE, replicas: 2, readyReplicas: 2 };
  const UNREADY = { ...DONE, availableReplicas: 0 };
  const onDelete = { updateStrategy: { type: 'OnDelete' } };
  const partitioned = { replicas: 2, updateStrategy: { rollingUpdate: { partition: 1 } } };
  test.for([
    ['rolling', 'a Ready pod of an older template', deployment, {}, SURGING],
    ['rolling', 'a new pod that is not Ready', deployment, {}, UNREADY],
    ['stale', 'an older pod that a pause keeps', deployment, { paused: true }, SURGING],
    ['stale', 'an older pod that a partition keeps', statefulSet, partitioned, SURGING],
    ['stale', 'an older pod that OnDelete keeps', statefulSet, onDelete, { ...DONE, updatedReplicas: 0 }],
    [
      'current',
      'OnDelete and only new pods',
      statefulSet,
      onDelete,
      { ...DONE, currentRevision: 'a', updateRevision: 'b' },
    ],
  ])('is %s with %s, though no source has changed, however long that lasts', ([state, , build, spec, status]) => {
    const ns = namespaceOf([{ ...build('web', { reads: [app], spec }), status }], [app]);
    const first = outcome(ns).state;
    ns.pass(16 * MINUTE);
    expect([first, outcome(ns).state]).toEqual([state, state]);
  });

  test('is stale at once for a paused Deployment', () => {
    const ns = namespaceOf([deployment('web', { reads: [app], spec: { paused: true } })], [app]);
    ns.edit('app', 'b');
    ns.pass();
    expect(outcome(ns)).toEqual({ state: 'stale', isRecorded: true });
  });

  test("is blocked by a neighbour's failure", () => {
    const ns = namespaceOf([reading('first'), reading('web', { 'reroll/after': 'deploy/first' })], [app]);
    ns.edit('app', 'b');
    ns.pass();
    ns.pass(16 * MINUTE);
    expect([outcome(ns, 'first'), outcome(ns)]).toEqual([{ state: 'failed', isRecorded: true }, { state: 'blocked' }]);
  });

  test('is no success for pods that may be stale', () => {
    const web = { ...reading('web'), status: DONE };
    const edited = { ...app, metadata: { ...app.metadata, creationTimestamp: new Date(START + MINUTE).toISOString() } };
    const pods = { web: [podOf('web-0', { startedAt: START + SECOND })] };
    const outcomeWith = (snapshot) => {
      const [{ record }] = decideOn([web], [edited], { pods, snapshot }).verdicts;
      return outcomeOf(workloadOf(withRecord(web, record))).state;
    };
    expect(outcomeWith({ connectedAt: START + 2 * MINUTE })).toBe('stale');
    expect(outcomeWith({ sources: new Map([['configmap/app', 'forbidden']]) })).toBe('unreadable');
  });

  test('is success for a CronJob once its Job has been made', () => {
    const ns = namespaceOf([cronJob('web', { reads: [app] })], [app], { kinds: ['CronJob'] });
    ns.edit('app', 'b');
    ns.pass();
    expect(outcome(ns)).toEqual({ state: 'waiting' });
    ns.pass();
    expect(outcome(ns)).toEqual({ state: 'current' });
  });
});
