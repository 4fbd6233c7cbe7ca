import { expect, test } from 'vitest';
import { rolloutStatus } from '../../../src/decision/rollout/rollout-status.ts';
import { configMap, deployment } from '../../support/objects.ts';
import { verdictOnChange, workloadOf } from '../../support/snapshot.ts';

const all = { replicas: 3, updatedReplicas: 3, readyReplicas: 3, availableReplicas: 3 };
const nodes = { desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 2 };
const partition = { updateStrategy: { type: 'RollingUpdate', rollingUpdate: { partition: 2 } } };
const stuck = { conditions: [{ type: 'Progressing', status: 'False', reason: 'ProgressDeadlineExceeded' }] };

test.each([
  ['Deployment', {}, all, 'done'],
  ['Deployment', {}, { ...all, observedGeneration: 1 }, 'rolling'],
  ['Deployment', {}, { ...all, replicas: 4 }, 'rolling'],
  ['Deployment', {}, { ...all, availableReplicas: 2 }, 'rolling'],
  ['Deployment', {}, { ...all, updatedReplicas: 1, ...stuck }, 'failed'],
  ['Deployment', {}, { ...stuck, observedGeneration: 1 }, 'rolling'],
  ['StatefulSet', partition, { ...all, updatedReplicas: 1 }, 'done'],
  ['StatefulSet', partition, { ...all, updatedReplicas: 0 }, 'rolling'],
  ['StatefulSet', partition, { ...all, readyReplicas: 2 }, 'rolling'],
  ['StatefulSet', {}, { ...all, currentRevision: 'a', updateRevision: 'b' }, 'rolling'],
  ['StatefulSet', {}, { ...all, currentRevision: 'b', updateRevision: 'b' }, 'done'],
  ['DaemonSet', {}, nodes, 'done'],
  ['DaemonSet', {}, { ...nodes, numberAvailable: 1 }, 'rolling'],
  ['DaemonSet', {}, { ...nodes, updatedNumberScheduled: 1 }, 'rolling'],
  ['Rollout', {}, { observedGeneration: '2', phase: 'Healthy' }, 'done'],
  ['Rollout', {}, { observedGeneration: '2', phase: 'Paused' }, 'rolling'],
  ['Rollout', {}, { observedGeneration: '2', phase: 'Degraded' }, 'failed'],
  ['DeploymentConfig', {}, { ...all, updatedReplicas: 2 }, 'rolling'],
  ['Widget', { replicas: undefined }, { ...all, updatedReplicas: 1 }, 'rolling'],
  ['Widget', { replicas: undefined }, all, 'done'],
  ['Widget', { replicas: undefined }, { replicas: 0, updatedReplicas: 0 }, 'done'],
])('%s %j with %j is %s', (kind, spec, status, expected) => {
  const object = {
    kind,
    metadata: { name: 'web', generation: 2 },
    spec: { replicas: 3, ...spec },
    status: { observedGeneration: 2, ...status },
  };
  expect(rolloutStatus(workloadOf(object))).toBe(expected);
});

test.each([
  [[], false],
  [[{ type: 'ImageChange' }], false],
  [[{ type: 'ImageChange' }, { type: 'ConfigChange' }], true],
])('a DeploymentConfig with the triggers %j rolls by itself: %s', (triggers, rolls) => {
  const [before, after] = [configMap('app', { value: 'a' }), configMap('app', { value: 'b' })];
  const web = { ...deployment('web', { reads: [before], spec: { triggers } }), kind: 'DeploymentConfig' };
  const { message, record } = verdictOnChange(web, [before], [after]);
  expect(message).toMatch(rolls ? /^restarted/ : /^stamped .*no ConfigChange trigger$/);
  expect(record.rollout !== undefined).toBe(rolls);
});
