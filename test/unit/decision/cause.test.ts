import { expect, test } from 'vitest';
import { describeCauses } from '../../../src/decision/queries.ts';
import { toPod } from '../../../src/model/children.ts';
import { deployment } from '../../support/objects.ts';
import { stored, workloadOf } from '../../support/snapshot.ts';

const web = workloadOf(deployment('web', { spec: { replicas: 2 } }));
const READY = { conditions: [{ type: 'Ready', status: 'True' }] };
const podOf = (name, status, metadata) => toPod(stored({ metadata: { name, ...metadata }, status }));
const container = (name, state, lastState) => ({ name, ready: false, state, lastState });

test.for([
  [
    'container app of pod/new is in CrashLoopBackOff, and last exited with 137 (OOMKilled)',
    {
      containerStatuses: [
        { name: 'proxy', ready: true, state: { running: {} } },
        container(
          'app',
          { waiting: { reason: 'CrashLoopBackOff' } },
          { terminated: { exitCode: 137, reason: 'OOMKilled' } },
        ),
      ],
    },
  ],
  [
    'container migrate of pod/new is not ready, and last exited with 1 (Error)',
    {
      initContainerStatuses: [
        container('migrate', { terminated: { exitCode: 1, reason: 'Error', message: 'hunter2' } }),
      ],
      containerStatuses: [container('app', { waiting: { reason: 'PodInitializing' } })],
    },
  ],
  [
    'container app of pod/new is in RunContainerError',
    {
      containerStatuses: [container('app', { waiting: { reason: 'RunContainerError', message: 'PASSWORD=hunter2' } })],
    },
  ],
  [
    'pod/new is not scheduled: 0/3 nodes are available: 3 Insufficient cpu',
    {
      conditions: [{ type: 'PodScheduled', status: 'False', message: '0/3 nodes are available: 3 Insufficient cpu.' }],
    },
  ],
  ['pod/new is not Ready', undefined],
])('%s', ([cause, status]) => {
  expect(describeCauses(web, [podOf('old', READY), podOf('new', status)])).toEqual([cause]);
});

test('with every pod Ready, it names one that will not go, or counts those that have not come', () => {
  const leaving = podOf('old', READY, { deletionTimestamp: '2026-01-05T12:00:00Z' });
  expect(describeCauses(web, [leaving, podOf('new', READY)])).toEqual(['pod/old is still terminating']);
  expect(describeCauses(web, [podOf('old', READY)])).toEqual(['it lacks 1 pod, and "kubectl describe" shows why']);
});

test("a controller's words are cut short", () => {
  const conditions = [{ type: 'ReplicaFailure', status: 'True', reason: 'FailedCreate', message: 'x'.repeat(300_000) }];
  const [cause] = describeCauses(workloadOf({ ...deployment('web'), status: { conditions } }), undefined);
  expect(cause).toMatch(/^its controller says FailedCreate: x{286}…$/);
});
