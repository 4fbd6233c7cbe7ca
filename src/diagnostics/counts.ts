import type { ClusterApi } from '../cluster/api.ts';
import { pathOf } from '../cluster/paths.ts';
import { ownRecord } from '../model/workload-record.ts';
import { isOfInterest } from '../decision/queries.ts';
import { formatExactTime } from '../model/duration.ts';
import { MAX_BACKLOG, type BacklogItem, type WorkloadCounts } from '../model/probe.ts';
import { dueSources, stateOf } from '../model/record.ts';
import type { Settings } from '../model/settings.ts';
import type { Workload } from '../model/workload.ts';
import { listManaged } from '../reconcile/list-managed.ts';
import type { Permission } from './permissions.ts';

/** A managed workload on which to try a write. */
export interface Sample {
  path: string;
  name: string;
  /** What RBAC must allow for that write. */
  patch: Permission;
}

function backlogItemOf(workload: Workload): BacklogItem | undefined {
  const record = ownRecord(workload);
  const state = record && stateOf(record);
  if (!record || (state !== 'waiting' && state !== 'failed')) return undefined;
  const { namespace, id } = workload;
  const due = dueSources(record.sources);
  const pendingSince = due.map(([, source]) => source.since);
  const since =
    state === 'failed'
      ? record.rollout?.at
      : pendingSince.length > 0
        ? Math.min(...pendingSince)
        : record.follow?.since;
  const { reason, message } = record;
  return {
    namespace,
    workload: id,
    state,
    sources: due.map(([source]) => source),
    ...(since !== undefined && { since: formatExactTime(since) }),
    reason,
    message,
  };
}

const sampleOf = ({ target, namespace, id }: Workload): Sample => ({
  path: pathOf(target.kind, namespace, target.name),
  name: `${id} in ${namespace}`,
  patch: { verb: 'patch', group: target.kind.group, resource: target.kind.resource, name: target.name, namespace },
});

const sortKey = ({ state, namespace, workload }: BacklogItem) => `${state} ${namespace} ${workload}`;

/**
 * Counts workloads by the state in their records. Failed ones sort first, so that truncating the backlog keeps them.
 */
export async function countWorkloads(
  api: ClusterApi,
  settings: Settings,
  signal: AbortSignal,
): Promise<{ counts: WorkloadCounts; sample: Sample | undefined }> {
  const { items, problems } = await listManaged(
    api,
    settings,
    (config) =>
      isOfInterest(config)
        ? { managed: config.managed, item: backlogItemOf(config.workload), sample: sampleOf(config.workload) }
        : undefined,
    signal,
  );
  const managed = items.filter((one) => one.managed);
  const backlog = items.flatMap(({ item }) => item ?? []).sort((a, b) => (sortKey(a) < sortKey(b) ? -1 : 1));
  const failed = backlog.filter(({ state }) => state === 'failed').length;
  const totals = { managed: managed.length, waiting: backlog.length - failed, failed };
  return { counts: { ...totals, backlog: backlog.slice(0, MAX_BACKLOG), problems }, sample: managed[0]?.sample };
}
