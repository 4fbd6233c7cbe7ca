import type { ClusterApi } from '../cluster/api.ts';
import { pathOf } from '../cluster/paths.ts';
import { readRefusals } from '../cluster/refusals.ts';
import { isOfInterest } from '../decision/queries.ts';
import type { WorkloadCounts } from '../model/probe.ts';
import type { Settings } from '../model/settings.ts';
import type { Workload } from '../model/workload.ts';
import { listManaged } from '../reconcile/list-managed.ts';
import { entryOf, tally } from './backlog.ts';
import type { Permission } from './permissions.ts';

/** A managed workload on which to try a write. */
export interface Sample {
  path: string;
  name: string;
  /** What RBAC must allow for that write. */
  patch: Permission;
}

const sampleOf = ({ target, namespace, id }: Workload): Sample => ({
  path: pathOf(target.kind, namespace, target.name),
  name: `${id} in ${namespace}`,
  patch: { verb: 'patch', group: target.kind.group, resource: target.kind.resource, name: target.name, namespace },
});

/** Counts workloads by their records and the stored refusals, as a sweep does for the alarm. */
export async function countWorkloads(
  api: ClusterApi,
  settings: Settings,
  signal: AbortSignal,
): Promise<{ counts: WorkloadCounts; sample: Sample | undefined }> {
  const refusals = await readRefusals(api, signal);
  const { items, problems } = await listManaged(
    api,
    settings,
    (config) =>
      isOfInterest(config)
        ? { managed: config.managed, entry: entryOf(config.workload, refusals), sample: sampleOf(config.workload) }
        : undefined,
    signal,
  );
  const managed = items.filter((one) => one.managed);
  const entries = items.flatMap(({ entry }) => entry ?? []);
  return { counts: { managed: managed.length, ...tally(entries), problems }, sample: managed[0]?.sample };
}
