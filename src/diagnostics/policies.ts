// Reroll has no permission to read admission policies, so it tests them with writes that they should refuse.
import type { KubernetesObject, V1ConfigMap } from '@kubernetes/client-node';
import { MERGE_PATCH, type ClusterApi } from '../cluster/api.ts';
import type { ApiError } from '../cluster/errors.ts';
import { pathOf } from '../cluster/paths.ts';
import type { Cluster } from '../fleet/registry.ts';
import { CREATE_POLICY, UPDATE_POLICY } from '../install/admission.ts';
import { resourceName, SOURCES } from '../model/kinds.ts';
import { RESTARTED_AT, SYSTEM_NAMESPACE } from '../model/names.ts';
import { ALL_NAMESPACES } from '../model/settings.ts';
import { listOf } from '../model/words.ts';
import { isDeniedBy, refusalOf } from './dry-run.ts';
import { connectAgain, failed, passed, warning, type Finding } from './finding.ts';
import type { Sample } from './samples.ts';

type Checked = Pick<Cluster, 'id' | 'settings'>;

interface Update {
  sample: Sample;
  refusal: ApiError | undefined;
}

const RESERVED = { 'reroll/check': 'true' };
/** No prefix allows that key. It is in two places, since a webhook that replaces the labels would undo one. */
const FORBIDDEN_PATCH: KubernetesObject = { metadata: { labels: RESERVED, annotations: RESERVED } };

const malformedStamp = ({ kind }: Sample) =>
  kind.templatePath.reduceRight<object>((inner, step) => ({ [step]: inner }), {
    metadata: { annotations: { [RESTARTED_AT]: 'check' } },
  });

const kindsIn = (updates: readonly Update[]) => updates.map(({ sample }) => resourceName(sample.kind)).join(', ');

const notInForce = (id: string, policy: string) =>
  failed(`${policy} is not in force`, connectAgain(id, 'Install the policies'));

/** A warning unless it was `policy` that refused. */
function otherRefusal(policy: string, refusal: ApiError): Finding[] {
  if (isDeniedBy(policy, refusal)) return [];
  const fix = 'Fix the other failures, and check again';
  return [warning(`${policy} could not be tried, as something else refuses first: ${refusal.message}`, { fix })];
}

function updateFindings(id: string, updates: readonly Update[]): Finding[] {
  const open = updates.filter(({ refusal }) => refusal === undefined);
  const untried = updates.flatMap(({ refusal }) => (refusal ? otherRefusal(UPDATE_POLICY, refusal) : []));
  if (open.length === 0) return untried;
  if (open.length + untried.length === updates.length) return [notInForce(id, UPDATE_POLICY), ...untried];
  // Only a warning: where a kind has an API server of its own, nothing that Reroll installs can change this.
  const fix =
    'The API server of a kind may apply no policies, as that of DeploymentConfigs in some OpenShift releases. If not, install them';
  return [warning(`${UPDATE_POLICY} is not in force for ${kindsIn(open)}`, connectAgain(id, fix)), ...untried];
}

function summary({ settings: { unconfinedNamespaces } }: Checked, updates: readonly Update[]): string {
  if (unconfinedNamespaces.includes(ALL_NAMESPACES))
    return `${CREATE_POLICY} is in force; ${UPDATE_POLICY} only warns, in all namespaces`;
  const inForce =
    updates.length > 0
      ? `both policies are in force, tried on ${kindsIn(updates)}`
      : `${CREATE_POLICY} is in force; no workload to try ${UPDATE_POLICY} on`;
  if (unconfinedNamespaces.length === 0) return inForce;
  return `${inForce}; ${UPDATE_POLICY} only warns in ${listOf(unconfinedNamespaces)}`;
}

/** `samples` has one workload of each kind. */
export async function checkPolicies(
  api: ClusterApi,
  cluster: Checked,
  samples: readonly Sample[],
  signal: AbortSignal,
): Promise<Finding[]> {
  const patch = ({ kind, namespace, name }: Sample, body: object) =>
    refusalOf(api, { method: 'PATCH', path: pathOf(kind, namespace, name), body, contentType: MERGE_PATCH, signal });
  const path = pathOf(SOURCES.configmap, SYSTEM_NAMESPACE);
  const [create, updates] = await Promise.all([
    refusalOf(api, {
      method: 'POST',
      path,
      body: { metadata: { name: 'reroll-check' } } satisfies V1ConfigMap,
      signal,
    }),
    Promise.all(samples.map(async (sample) => ({ sample, refusal: await patch(sample, FORBIDDEN_PATCH) }))),
  ]);
  const findings = [
    ...(create ? otherRefusal(CREATE_POLICY, create) : [notInForce(cluster.id, CREATE_POLICY)]),
    ...updateFindings(cluster.id, updates),
  ];

  // The policy of earlier releases takes any text as a stamp. A Job's template cannot be changed at all.
  const guarded = updates.filter(({ refusal }) => refusal && isDeniedBy(UPDATE_POLICY, refusal));
  const stampable = guarded.find(({ sample }) => sample.kind.name !== 'Job')?.sample;
  const isOutdated = stampable !== undefined && (await patch(stampable, malformedStamp(stampable))) === undefined;
  const outdated = warning(
    `${UPDATE_POLICY} is from an earlier release: it knows neither allowMutatedKeys nor the form of a stamp`,
    connectAgain(cluster.id, 'Connect again to update it'),
  );

  const partial = guarded.length > 0 ? [passed(`${UPDATE_POLICY} is in force for ${kindsIn(guarded)}`)] : [];
  return [
    ...(findings.length === 0 ? [passed(summary(cluster, updates))] : [...partial, ...findings]),
    ...(isOutdated ? [outdated] : []),
  ];
}
