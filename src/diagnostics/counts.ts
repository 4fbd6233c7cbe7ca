import type { ClusterApi } from '../cluster/api.ts';
import { pathOf } from '../cluster/paths.ts';
import { ownRecord } from '../decision/records.ts';
import { isOfInterest } from '../decision/subject.ts';
import { formatExactTime } from '../model/duration.ts';
import { MAX_BACKLOG, type BacklogItem, type WorkloadCounts } from '../model/probe.ts';
import { dueSources, stateOf } from '../model/record.ts';
import type { Settings } from '../model/settings.ts';
import type { Workload } from '../model/workload.ts';
import { survey } from '../reconcile/survey.ts';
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
  const sources = dueSources(record.sources);
  const pendingSince = sources.flatMap((source) => record.sources[source]?.owed?.since ?? []);
  const since =
    state === 'failed'
      ? record.rollout?.at
      : pendingSince.length > 0
        ? Math.min(...pendingSince)
        : record.settling?.since;
  const { reason, message } = record;
  return {
    namespace,
    workload: id,
    state,
    sources,
    ...(since !== undefined && { since: formatExactTime(since) }),
    reason,
    message,
  };
}

const sampleOf = ({ home, namespace, id }: Workload): Sample => ({
  path: pathOf(home.kind, namespace, home.name),
  name: `${id} in ${namespace}`,
  patch: { verb: 'patch', group: home.kind.group, resource: home.kind.resource, name: home.name, namespace },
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
  const { items, problems } = await survey(
    api,
    settings,
    (subject) =>
      isOfInterest(subject)
        ? { managed: subject.managed, item: backlogItemOf(subject.workload), sample: sampleOf(subject.workload) }
        : undefined,
    signal,
  );
  const managed = items.filter((one) => one.managed);
  const backlog = items.flatMap(({ item }) => item ?? []).sort((a, b) => (sortKey(a) < sortKey(b) ? -1 : 1));
  const failed = backlog.filter(({ state }) => state === 'failed').length;
  const totals = { managed: managed.length, waiting: backlog.length - failed, failed };
  return { counts: { ...totals, backlog: backlog.slice(0, MAX_BACKLOG), problems }, sample: managed[0]?.sample };
}
