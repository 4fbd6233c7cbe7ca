import { describe, expect, test } from 'vitest';
import { keyFrom } from '../../../src/cluster/key.ts';
import { reloaderHash } from '../../../src/decision/peers/reloader.ts';
import { HOUR, MINUTE, SECOND } from '../../../src/model/duration.ts';
import { AUTO, configMap, deployment, keyRef } from '../../support/objects.ts';
import { DONE, namespaceOf, podOf } from '../../support/passes.ts';
import { decideOn, sourceOf, START } from '../../support/snapshot.ts';

const app = configMap('app', { value: 'a' });
const web = deployment('web', { reads: [app] });
const iso = (time) => new Date(time).toISOString();
const notice = (at) => ({ resource: 'configmaps', name: 'app', verb: 'patch', at: iso(at) });
const writtenAt = (source, at) => ({
  ...source,
  metadata: { ...source.metadata, managedFields: [{ time: iso(at), fieldsV1: { 'f:data': {} } }] },
});

function edit(ns, data, at = ns.now) {
  ns.sources.app = writtenAt({ ...app, data }, at);
}

/** A new image, whose one pod is created at this time beside the old one. */
function release(ns, createdAt = ns.now) {
  ns.workloads.web.spec.template.spec.containers[0].image = 'example.com/app:2';
  ns.workloads.web.status = { ...DONE, replicas: 2 };
  ns.pods.web.unshift(podOf('new', { createdAt, labels: { 'pod-template-hash': 'b' } }));
}

function finish(ns) {
  ns.workloads.web.status = DONE;
  ns.pods.web.length = 1;
}

describe('the rule', () => {
  test('stale pods of an older template are being replaced, and then none is stale', () => {
    const ns = namespaceOf([web], [app]);
    edit(ns, { value: 'b' });
    release(ns);
    expect(ns.pass().web).toMatchObject({ reason: 'replacing', action: undefined, requeueAt: ns.now + 5 * SECOND });
    finish(ns);
    expect(ns.pass().web).toMatchObject({ reason: 'current', requeueAt: undefined });
  });

  test('a stale pod of the current template restarts', () => {
    const ns = namespaceOf([web], [app]);
    release(ns);
    edit(ns, { value: 'b' }, ns.now + SECOND);
    expect(ns.pass().web.verdict).toBe('restart');
  });

  test('a rollout that outlasts its timeout leaves stale pods, with one warning and no more requeues', () => {
    const ns = namespaceOf([web], [app]);
    edit(ns, { value: 'b' });
    release(ns);
    ns.pass();
    const stale = { reason: 'stale-pods', action: undefined, requeueAt: undefined };
    expect(ns.pass(15 * MINUTE).web).toMatchObject({ ...stale, events: [{ reason: 'StalePods' }] });
    expect(ns.pass(HOUR).web).toMatchObject({ ...stale, events: [] });
  });

  test('a paused Deployment is stamped, and reported as stale once the timeout has passed', () => {
    const ns = namespaceOf([web], [app]);
    ns.workloads.web.spec.paused = true;
    edit(ns, { value: 'b' });
    ns.pass();
    ns.workloads.web.status = { ...DONE, updatedReplicas: 0 };
    expect(ns.pass().web).toMatchObject({ reason: 'restarted', message: expect.stringContaining('it is paused') });
    expect(ns.pass(15 * MINUTE).web).toMatchObject({ reason: 'stale-pods', events: [{ reason: 'StalePods' }] });
  });

  test("the canary of Reroll's stamp does not fail while it awaits promotion, and its stable pods are reported", () => {
    const ns = namespaceOf([{ ...web, kind: 'Rollout', status: { observedGeneration: '0', phase: 'Healthy' } }], [app]);
    const becomes = (phase) => (ns.workloads.web.status = { observedGeneration: '0', phase, currentPodHash: 'canary' });
    edit(ns, { value: 'b' });
    ns.pass();
    becomes('Paused');
    expect(ns.pass().web.reason).toBe('restarted');
    expect(ns.pass(HOUR).web).toMatchObject({ reason: 'stale-pods', events: [{ reason: 'StalePods' }] });
    becomes('Progressing');
    expect(ns.pass().web.reason).toBe('restarted');
    expect(ns.pass(15 * MINUTE).web.reason).toBe('rollout-failed');
  });

  test('the record keeps the last 10 restarts, each with its sources, writer and outcome', () => {
    const ns = namespaceOf([web], [app]);
    let record;
    for (let count = 0; count < 12; count++) {
      ns.now += 5 * MINUTE;
      edit(ns, { value: `${count}` });
      ns.writes = [{ ...notice(ns.now), user: `user-${count}` }];
      ({ record } = ns.pass().web);
      if (count === 10) continue;
      ns.workloads.web.status = DONE;
      ns.pass();
    }
    expect(record.restarts).toHaveLength(10);
    expect(record.restarts.slice(-3)).toMatchObject([
      { sources: ['configmap/app'], by: 'user-9', outcome: 'rolled-out' },
      { by: 'user-10', outcome: 'superseded' },
      { by: 'user-11', outcome: 'begun', at: ns.now - SECOND },
    ]);
  });

  test('a pass echoes the request on the workload, and warns of nothing', () => {
    const ns = namespaceOf([web], [app]);
    ns.workloads.web.metadata.annotations['reroll/requested-at'] = 'noon';
    expect(ns.pass().web).toMatchObject({ record: { request: 'noon' }, events: [] });
  });
});

describe('the exceptions', () => {
  test('1: a new fingerprint under an unchanged template restarts, however new the pods are', () => {
    const ns = namespaceOf([web], [app]);
    edit(ns, { value: 'b' });
    ns.pods.web = [podOf('later', { createdAt: ns.now + SECOND })];
    expect(ns.pass().web.verdict).toBe('restart');
  });

  test('2: one change is never stamped twice', () => {
    const ns = namespaceOf([web], [app]);
    edit(ns, { value: 'b' });
    ns.pass();
    delete ns.workloads.web.spec.template.spec.containers[0].env;
    expect(ns.pass().web).toMatchObject({ reason: 'stamp-reverted', action: undefined });
  });

  test.each([
    ['before the connection', START + MINUTE, START + 3 * MINUTE, 'doubtful'],
    ['before the first sweep', START + 3 * MINUTE, START + 3 * MINUTE, 'doubtful'],
    ['while there has been no sweep', START + 4 * MINUTE, Infinity, 'doubtful'],
    ['after the first sweep', START + 4 * MINUTE, START + 3 * MINUTE, 'restarted'],
  ])('3: with no record, a write %s', (_, at, firstSweepAt, reason) => {
    const options = { pods: { web: [podOf('old')] }, snapshot: { connectedAt: START + 2 * MINUTE, firstSweepAt } };
    expect(decideOn([{ ...web, status: DONE }], [writtenAt(app, at)], options).verdicts[0].reason).toBe(reason);
  });

  test.each([
    ['an unread key', { value: 'a', other: 'b' }, 'doubtful'],
    ['a key that is read', { value: 'b' }, 'restarted'],
  ])('3: a new fingerprint key after an edit of %s, which was seen under a hold', (_, data, reason) => {
    const ns = namespaceOf([deployment('web', { reads: [keyRef(app, 'value')] })], [app], { hold: true });
    edit(ns, data, ns.now + SECOND);
    ns.pass();
    ns.snapshot = { key: keyFrom(Buffer.from('another'), ns.now + SECOND) };
    ns.settings.hold = false;
    expect(ns.pass().web.reason).toBe(reason);
  });

  test.each([
    ['has not started', undefined, 'adopted'],
    ['started after it', START + MINUTE, 'adopted'],
    ['started before it', START, 'restarted'],
  ])('4: required config appears, and an older pod %s', (_, startedAt, reason) => {
    const created = { ...app, metadata: { name: 'app', creationTimestamp: iso(START + MINUTE) } };
    const pods = { web: [podOf('early', { startedAt })] };
    expect(decideOn([{ ...web, status: DONE }], [created], { pods }).verdicts[0].reason).toBe(reason);
  });

  test.each([
    ['the current data', 'b', 'current'],
    ['other data', 'c', 'restarted'],
  ])("5: Reloader's new stamp for %s, and then a label edit", (_, stamped, reason) => {
    const ns = namespaceOf([web], [app]);
    const value = reloaderHash(sourceOf(configMap('app', { value: stamped })));
    release(ns);
    finish(ns);
    ns.workloads.web.spec.template.spec.containers[0].env = [{ name: 'STAKATER_APP_CONFIGMAP', value }];
    edit(ns, { value: 'b' }, ns.now + SECOND);
    expect(ns.pass().web.reason).toBe(reason);
  });

  test.each([
    ['before the adoption', -MINUTE, 'restarted'],
    ['after it', SECOND, 'adopted'],
  ])('6: a late notice of a write %s', (_, offset, reason) => {
    const ns = namespaceOf([web], [app]);
    ns.writes = [notice(ns.now + offset)];
    expect(ns.pass(MINUTE).web.reason).toBe(reason);
  });

  test.each([
    ['no container has started', 0, 'current'],
    ['a container has started since the value was last seen', HOUR + 2 * SECOND, 'restarted'],
  ])('7: a value returns, and %s', (_, started, reason) => {
    const held = deployment('web', { reads: [app], annotations: { ...AUTO, 'reroll/hold': 'true' } });
    const ns = namespaceOf([held], [app]);
    ns.pods.web[0].startedAt = START + started;
    edit(ns, { value: 'b' }, ns.now + MINUTE);
    ns.pass(MINUTE);
    edit(ns, { value: 'a' }, ns.now + MINUTE);
    delete ns.workloads.web.metadata.annotations['reroll/hold'];
    expect(ns.pass(MINUTE).web.reason).toBe(reason);
  });
});
