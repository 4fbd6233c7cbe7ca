import { KINDS, SOURCES } from '../model/kinds.ts';
import type { Settings } from '../model/settings.ts';
import { text } from './cel.ts';
import { createChecks } from './create-policy.ts';
import { manifest, type Manifest } from './manifest.ts';
import { serviceAccountUser, type Subject } from './subject.ts';
import { updateChecks, type Checks } from './update-policy.ts';
import { byGroup, workloadKinds } from './workload-kinds.ts';

const isSubject = ({ kind, name }: Subject) =>
  kind === 'Group'
    ? `has(request.userInfo.groups) && ${text(name)} in request.userInfo.groups`
    : `has(request.userInfo.username) && request.userInfo.username == ${text(serviceAccountUser(name))}`;

function policy(
  name: string,
  subject: Subject,
  operation: 'CREATE' | 'UPDATE',
  on: { group: string; resource: string }[],
  { variables, validations }: Checks,
): Manifest[] {
  const resourceRules = byGroup(on).map(([group, resources]) => ({
    apiGroups: [group],
    // RBAC grants every version, so the policy must guard every version.
    apiVersions: ['*'],
    operations: [operation],
    resources,
  }));
  const spec = {
    failurePolicy: 'Fail',
    matchConstraints: { resourceRules },
    matchConditions: [{ name: 'is-reroll', expression: isSubject(subject) }],
    ...(variables && { variables }),
    validations: validations.map((validation) => ({ ...validation, reason: 'Forbidden' })),
  };
  return [
    manifest('ValidatingAdmissionPolicy', { name }, { spec }),
    manifest('ValidatingAdmissionPolicyBinding', { name }, { spec: { policyName: name, validationActions: ['Deny'] } }),
  ];
}

/** The policies that stop Reroll's identity from using its RBAC for anything but restarts. They match no other user. */
export function admissionPolicies(settings: Settings, subject: Subject): Manifest[] {
  const kinds = workloadKinds(settings);
  const created = [SOURCES.secret, SOURCES.configmap, KINDS.Job];
  return [
    ...(kinds.length === 0 ? [] : policy('reroll-updates', subject, 'UPDATE', kinds, updateChecks(kinds))),
    ...policy('reroll-creates', subject, 'CREATE', created, createChecks(settings)),
  ];
}
