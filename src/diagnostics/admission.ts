import type { ClusterApi } from '../cluster/api.ts';
import type { Cluster } from '../fleet/registry.ts';
import { messageOf } from '../model/parsed.ts';
import { warning, type Finding } from './finding.ts';
import { checkPolicies } from './policies.ts';
import { takeSamples } from './samples.ts';
import { trialFindings } from './trial-findings.ts';
import { tryRestarts, type Deadline } from './trial-restarts.ts';

/** Whether Reroll's policies refuse what they should, and whether admission as a whole lets a restart through. */
export async function checkAdmission(
  api: ClusterApi,
  cluster: Pick<Cluster, 'id' | 'settings'>,
  deadline: Deadline,
): Promise<Finding[]> {
  const { signal } = deadline;
  const samples = await takeSamples(api, cluster.settings, signal).catch(messageOf);
  if (typeof samples === 'string') {
    const unlisted = warning(`no restart was tried: ${samples}`, { fix: 'Fix the other failures, and check again' });
    return [...(await checkPolicies(api, cluster, [], signal)), unlisted];
  }
  const policies = await checkPolicies(api, cluster, samples.confined, signal);
  return [...policies, ...trialFindings(cluster.id, await tryRestarts(api, samples.restarts, deadline))];
}
