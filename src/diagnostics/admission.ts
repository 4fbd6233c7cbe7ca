// Reroll has no permission to read admission policies, so it tests them with dry-run writes.
import { MERGE_PATCH, type ApiRequest, type ClusterApi } from '../cluster/api.ts';
import { hasStatus, type ApiError } from '../cluster/errors.ts';
import { pathOf } from '../cluster/paths.ts';
import { SOURCES } from '../model/kinds.ts';
import { RECORD, SYSTEM_NAMESPACE } from '../model/names.ts';
import type { Sample } from './counts.ts';
import { connectAgain, failed, passed, warning, type Finding } from './finding.ts';
import { isAllowed } from './permissions.ts';

/** Why the API server would refuse this write, if it would. */
const refusalOf = (api: ClusterApi, request: ApiRequest): Promise<ApiError | undefined> =>
  api.request({ ...request, query: { dryRun: 'All' }, discard: true }).then(
    () => undefined,
    (error: unknown) => {
      if (!hasStatus(error, 400, 403, 404, 422)) throw error;
      return error;
    },
  );

/**
 * The only place where Reroll reads an error's text. A denial names its policy in no field, and being refused does not
 * prove that our policy is in force, since another may have refused. This relies only on the quoted name.
 */
const isDeniedBy = (policy: string, { detail }: ApiError): boolean => detail.includes(`'${policy}`);

export async function checkAdmission(
  api: ClusterApi,
  id: string,
  sample: Sample | undefined,
  signal: AbortSignal,
): Promise<Finding[]> {
  const patch = (metadata: object) =>
    sample &&
    refusalOf(api, { method: 'PATCH', path: sample.path, body: { metadata }, contentType: MERGE_PATCH, signal });
  const path = pathOf(SOURCES.configmap, SYSTEM_NAMESPACE);
  const [create, label, record] = await Promise.all([
    refusalOf(api, { method: 'POST', path, body: { metadata: { name: 'reroll-check' } }, signal }),
    patch({ labels: { 'reroll/check': 'true' } }),
    patch({ annotations: { [RECORD]: '{}' } }),
  ]);

  const tried = Object.entries({ 'reroll-creates': create, ...(sample && { 'reroll-updates': label }) });
  const findings = tried.flatMap(([policy, refusal]) => {
    if (refusal === undefined) return failed(`${policy} is not in force`, connectAgain(id, 'Install the policies'));
    if (isDeniedBy(policy, refusal)) return [];
    const fix = 'Fix the other failures, and check again';
    return warning(`${policy} could not be tried, as something else refuses first: ${refusal.message}`, { fix });
  });
  // If the workload exists and RBAC allows the patch, admission refused it. Missing RBAC has a check of its own.
  if (sample && record && record.status !== 404 && (await isAllowed(api, sample.patch, signal))) {
    const fix = "Exempt Reroll's identity from the policy or webhook that refuses or changes its patch";
    findings.push(failed(`the record of ${sample.name} cannot be written: ${record.message}`, { fix }));
  }
  if (findings.length > 0) return findings;
  return [
    passed(sample ? 'both policies are in force' : 'reroll-creates is in force; no workload to try reroll-updates on'),
  ];
}
