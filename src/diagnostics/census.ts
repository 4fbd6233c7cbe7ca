import type { ClusterApi } from '../cluster/api.ts';
import { pathOf } from '../cluster/paths.ts';
import { ownRecord } from '../decision/records.ts';
import { isOfInterest } from '../decision/subject.ts';
import { formatExactTime } from '../model/duration.ts';
import { MAX_BACKLOG, type BacklogItem, type Census } from '../model/probe.ts';
import { dueSources, stateOf } from '../model/record.ts';
import type { Settings } from '../model/settings.ts';
import type { Workload } from '../model/workload.ts';
import { survey } from '../reconcile/survey.ts';
import type { Right } from './rights.ts';

/** A managed workload on which to try a write. */
export interface Sample {
  path: string;
  name: string;
  /** What RBAC must allow for that write. */
  patch: Right;
}

function backlogItemOf(workload: Workload): BacklogItem | undefined {
  const record = ownRecord(workload);
  const state = record && stateOf(record);
  if (!record || (state !== 'waiting' && state !== 'failed')) return undefined;
  const { namespace, id } = workload;
  const sources = dueSources(record.sources);
  const owed = sources.flatMap((source) => record.sources[source]?.owed?.since ?? []);
  const since = state === 'failed' ? record.rollout?.at : owed.length > 0 ? Math.min(...owed) : record.settling?.since;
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

const placeOf = ({ state, namespace, workload }: BacklogItem) => `${state} ${namespace} ${workload}`;

/** Counts the workloads as their records stand now. The failed come first in the backlog, so that a cut keeps them. */
export async function takeCensus(
  api: ClusterApi,
  settings: Settings,
  signal: AbortSignal,
): Promise<{ census: Census; sample: Sample | undefined }> {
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
  const backlog = items.flatMap(({ item }) => item ?? []).sort((a, b) => (placeOf(a) < placeOf(b) ? -1 : 1));
  const failed = backlog.filter(({ state }) => state === 'failed').length;
  const counts = { managed: managed.length, waiting: backlog.length - failed, failed };
  return { census: { ...counts, backlog: backlog.slice(0, MAX_BACKLOG), problems }, sample: managed[0]?.sample };
}
