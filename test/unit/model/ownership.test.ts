import { expect, test } from 'vitest';
import { selectPods } from '../../../src/model/ownership.ts';
import { deployment } from '../../support/objects.ts';
import { podOf } from '../../support/passes.ts';
import { workloadOf } from '../../support/snapshot.ts';

const podOwnedBy = (name) => podOf(name, { labels: { app: 'web' }, owner: { name, uid: `uid-${name}` } });

test("a DeploymentConfig's pods are those of the ReplicationControllers that are named after it", () => {
  const web = workloadOf({ ...deployment('web'), kind: 'DeploymentConfig' });
  const [own, other] = ['web-3', 'web-admin-3'].map(podOwnedBy);
  expect(selectPods(web, [own, other], [], [web])).toEqual({ pods: [own, other], unproven: new Set([other]) });
});

test('a custom resource with no pods does not take those of another with equal labels', () => {
  const [web, twin] = ['web', 'twin'].map((name) =>
    workloadOf({ ...deployment('web'), kind: 'Widget', metadata: { name } }),
  );
  expect(selectPods(web, [podOwnedBy('twin')], [], [web, twin]).pods).toEqual([]);
});
