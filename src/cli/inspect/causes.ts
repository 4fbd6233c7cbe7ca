import type { ClusterApi } from '../../cluster/api.ts';
import { readChildren } from '../../cluster/children.ts';
import { orForbidden } from '../../cluster/errors.ts';
import { describeCauses } from '../../decision/queries.ts';
import { ownRecord } from '../../model/workload-record.ts';
import type { Workload } from '../../model/workload.ts';
import type { DryRun } from './dry-run.ts';
import type { Explanation } from './explanation.ts';

/** What keeps a rollout that is under way from ending. A message that says it has failed names the causes itself. */
export async function readCauses(
  api: ClusterApi,
  workload: Workload,
  { reason, next }: Explanation,
  { snapshot: { workloads, children } }: DryRun,
): Promise<string[]> {
  const { rollout, follow } = ownRecord(workload) ?? {};
  const reasons = new Set([reason, next?.reason]);
  const isUnderWay = rollout !== undefined || (follow !== undefined && !follow.stuck) || reasons.has('replacing');
  if (!isUnderWay || reasons.has('rollout-failed') || workload.kind.runsJobs) return [];
  const known = children.get(workload.uid);
  if (known) return describeCauses(workload, known.pods);
  const reading = { api, namespace: workload.namespace, workloads, signal: undefined };
  const read = await orForbidden(readChildren(reading, [workload]));
  return describeCauses(workload, read === 'forbidden' ? undefined : read[0]?.[1].pods);
}
