import { expect, test } from 'vitest';
import { configMap, deployment } from '../../support/objects.ts';
import { DONE, namespaceOf } from '../../support/passes.ts';

const app = configMap('app', { value: 'a' });

/** Restarts it, and has `helm` take the stamp back. Its `managedFields` time is so long after the restart. */
function reverted(after) {
  const ns = namespaceOf([deployment('web', { reads: [app] })], [app]);
  ns.edit('app', 'b');
  ns.pass();
  const { web } = ns.workloads;
  const ours = { manager: 'reroll', fieldsV1: { 'f:metadata': { 'f:annotations': { 'f:reroll/record': {} } } } };
  web.metadata.managedFields = [ours, { manager: 'helm', time: new Date(ns.now + after).toISOString() }];
  delete web.spec.template.spec.containers[0].env;
  web.status = DONE;
  return ns;
}

test('a manager is named only for a change since the record', () => {
  expect(reverted(0).pass().web.message).toMatch(/^"helm" reverted the stamp/);
  expect(reverted(-1000).pass().web.message).toMatch(/^another manager reverted the stamp/);
});

test('the name outlasts a wait for the controller, though the object has lost it', () => {
  const ns = reverted(0);
  ns.workloads.web.metadata.generation = 1;
  expect(ns.pass().web.reason).toBe('settling');
  ns.workloads.web.metadata.managedFields.pop();
  ns.workloads.web.status = { ...DONE, observedGeneration: 1 };
  expect(ns.pass().web.message).toMatch(/^"helm" reverted the stamp/);
});
