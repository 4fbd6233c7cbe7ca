// The workloads that are not simply current, as the rows and counts of a probe's answer.
import { formatExactTime } from '../model/duration.ts';
import { MAX_BACKLOG, type BacklogItem, type WorkloadCounts } from '../model/probe.ts';
import { dueSources, stateOf } from '../model/record.ts';
import type { Refusals } from '../model/refusal.ts';
import { ownRecord } from '../model/workload-record.ts';
import { statusOf } from '../model/workload-status.ts';
import type { Workload } from '../model/workload.ts';

export interface Entry {
  item: BacklogItem;
  /** Scripts read the counts `waiting` and `failed`, so a refusal takes no workload out of them. */
  countsAs: 'waiting' | 'failed' | undefined;
}

export function entryOf(workload: Workload, refusals: Refusals): Entry | undefined {
  const status = statusOf(workload, refusals);
  if (!status) return undefined;
  const { state, needsAction, sources, since, reason, message } = status;
  const record = ownRecord(workload);
  const counted = state === 'refused' ? record && stateOf(record) : state;
  const due = dueSources(record?.sources ?? {}).map(([id]) => id);
  return {
    item: {
      namespace: workload.namespace,
      workload: workload.id,
      state,
      needsAction,
      // In these two states, scripts take `sources` for those that a restart is pending for.
      sources: state === 'waiting' || state === 'failed' ? due : sources,
      ...(since !== undefined && { since: formatExactTime(since) }),
      reason,
      message,
    },
    countsAs: counted === 'waiting' || counted === 'failed' ? counted : undefined,
  };
}

/** Stale pods that need no action come last: a new installation may find hundreds, and the list is cut. */
const URGENCY: readonly BacklogItem['state'][] = ['refused', 'failed', 'waiting', 'rolling', 'stale'];

const sortKey = ({ item: { needsAction, state, namespace, workload } }: Entry) =>
  `${needsAction ? 0 : 1} ${URGENCY.indexOf(state)} ${namespace} ${workload}`;

export function tally(entries: readonly Entry[]): Omit<WorkloadCounts, 'managed' | 'problems'> {
  const sorted = entries.toSorted((a, b) => (sortKey(a) < sortKey(b) ? -1 : 1));
  const items = sorted.map(({ item }) => item);
  const waitingOrFailed = sorted.flatMap(({ item, countsAs }) => (countsAs ? [{ ...item, state: countsAs }] : []));
  const count = (among: readonly Pick<BacklogItem, 'state'>[], wanted: BacklogItem['state']) =>
    among.filter(({ state }) => state === wanted).length;
  return {
    waiting: count(waitingOrFailed, 'waiting'),
    failed: count(waitingOrFailed, 'failed'),
    backlog: waitingOrFailed.slice(0, MAX_BACKLOG),
    states: {
      rolling: count(items, 'rolling'),
      stale: count(items, 'stale'),
      refused: count(items, 'refused'),
      needAction: items.filter(({ needsAction }) => needsAction).length,
      backlog: items.slice(0, MAX_BACKLOG),
      unlisted: Math.max(0, items.length - MAX_BACKLOG),
    },
  };
}
