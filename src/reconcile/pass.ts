// One reconcile of one namespace: observe, decide, apply and report, in rounds until nothing is left to do.
import pMap from 'p-map';
import type { ClusterApi } from '../cluster/api.ts';
import type { Cluster } from '../fleet/registry.ts';
import { SECOND } from '../model/duration.ts';
import { NOTICE_VERSION, type NamespaceNotice } from '../model/notice.ts';
import { stateOf } from '../model/record.ts';
import { coversNamespace } from '../model/scope.ts';
import type { Verdict } from '../model/verdict.ts';
import type { Notification } from '../report/notify-summary.ts';
import { apply, type Applied } from './apply.ts';
import type { Context, Result } from './context.ts';
import { openHoldCheck } from './hold-check.ts';
import { keyFor } from './key-cache.ts';
import { observe, type Observer } from './observe.ts';
import { PassRefusals } from './refusals.ts';
import { rememberRefused, wasRefused, withoutRequeue } from './refused-records.ts';
import { namespaceEvents, notificationsOf, report, workloadEvents, type Reportable } from './report.ts';
import { requeueAfter, scheduleRequeue, type Schedule } from './requeue.ts';
import { countRestored, recordsRestored } from './restored-records.ts';
import { triggerOf, writesToCarry } from './trigger.ts';

export const PATCHES_AT_ONCE = 16;
const MAX_ROUNDS = 6;

/** What one pass keeps from one round to the next. */
interface Pass {
  api: ClusterApi;
  cluster: Cluster;
  namespace: string;
  notices: readonly NamespaceNotice[];
  notifications: Notification[];
  /** The due time of the last delayed notice that it sent. */
  requeuedAt?: number;
  refusals: PassRefusals;
  /** The conflicts that have been put down to a race once. */
  raced: Set<string>;
  /** The workloads for which a write has failed, and the failures for which the notices must be retried. */
  failed: Set<string>;
  errors: unknown[];
}

async function sendRequeue(pass: Pass, at: number, { verdicts }: Schedule, { queue, signal }: Context): Promise<void> {
  const isWaiting = verdicts.some(({ record }) => record && stateOf(record) === 'waiting');
  const notice: NamespaceNotice = {
    version: NOTICE_VERSION,
    scope: 'namespace',
    cluster: pass.cluster.id,
    namespace: pass.namespace,
    writes: isWaiting ? writesToCarry(pass.notices) : [],
    dueAt: new Date(at).toISOString(),
  };
  await queue.send([{ notice, delay: at - pass.api.now() }], signal);
  pass.requeuedAt = at;
}

/** Restarts go first, in case time runs out. */
function applyAll(pass: Pass, verdicts: readonly Verdict[], isHeld: () => Promise<boolean>, context: Context) {
  const work = verdicts
    .filter(
      ({ workload, record, action, events }) =>
        (record || action || events.length > 0) && !pass.failed.has(workload.uid),
    )
    .sort((a, b) => Number(b.action !== undefined) - Number(a.action !== undefined));
  return pMap(
    work,
    async (verdict): Promise<[Verdict, Applied]> => {
      const stopped =
        context.isLate() || (verdict.action && verdict.action.type !== 'job' && (await isHeld().catch(() => true)));
      return [verdict, stopped ? { ended: 'outdated' } : await apply(pass.api, verdict, pass.raced, context.signal)];
    },
    { concurrency: PATCHES_AT_ONCE },
  );
}

/** A refused restart or eviction is not, as the next round puts that in the record. */
const isGivenUp = (result: Applied): boolean =>
  result.ended === 'failed' || (result.ended === 'refused' && result.of === 'record');

const needsRound = (result: Applied): boolean =>
  result.ended === 'done' ? !!result.more : result.ended !== 'gone' && !isGivenUp(result);

function noteFailures(pass: Pass, results: readonly [Verdict, Applied][], { requeue }: Schedule): void {
  // This requeue has already scheduled its successor. Retrying it too would double the requeues.
  const hasSuccessor = requeue?.send && pass.notices.every(({ dueAt, writes }) => dueAt && writes.length === 0);
  for (const [verdict, result] of results) {
    const { workload, action, requeueAt } = verdict;
    if (result.ended === 'refused') pass.refusals.note(verdict, result);
    if (result.ended === 'refused' && result.of === 'record') rememberRefused(pass.api, workload);
    if (isGivenUp(result)) pass.failed.add(workload.uid);
    if (result.ended === 'failed' && (!hasSuccessor || action || requeueAt === undefined))
      pass.errors.push(result.error);
  }
}

async function reportIn(pass: Pass, events: readonly Reportable[], context: Context): Promise<void> {
  const reported = await report(pass.api, pass.cluster.id, events, context);
  for (const notification of notificationsOf(pass.cluster.id, reported)) pass.notifications.push(notification);
  pass.refusals.noteReported(reported);
}

/** Gives true if there is more to do on a fresh read. */
async function round(pass: Pass, context: Context): Promise<boolean> {
  const { api, cluster, namespace, refusals } = pass;
  const { settings, connectedAt } = cluster;
  const { signal } = context;
  const isHeld = openHoldCheck(api, cluster.id, namespace, context);
  const key: Observer['key'] = (workloads) => keyFor(api, workloads, signal);
  const known = {
    trigger: triggerOf(pass.notices),
    refusals: refusals.ofActions,
    recordsRestored: recordsRestored(api),
  };
  const seen = await observe(namespace, { api, settings, connectedAt, key, signal, ...known });
  if (!seen) return false;

  const verdicts = seen.verdicts.map((verdict) => withoutRequeue(api, verdict));
  const scheduled = scheduleRequeue(verdicts, seen.snapshot, pass.requeuedAt, api.now());
  // Before any record counts on it: a duplicate is harmless, a loss is not.
  const mayBeLost = context.queueIsInMemory && scheduled.nextAt < Infinity && scheduled.nextAt !== pass.requeuedAt;
  if (scheduled.requeue?.send || mayBeLost) await sendRequeue(pass, scheduled.nextAt, scheduled, context);
  const results = await applyAll(pass, scheduled.verdicts, isHeld, context);
  const applied = results.flatMap(([verdict, { ended }]) => (ended === 'done' ? [verdict] : []));
  const next = requeueAfter(applied, scheduled, api.now());
  countRestored(api, applied);

  const events = [
    ...applied.flatMap(({ workload, events }) => workloadEvents(workload, events)),
    ...namespaceEvents(seen.snapshot.namespace, seen.problems),
  ];
  await reportIn(pass, events, context);
  if (next !== undefined) await sendRequeue(pass, next, scheduled, context);
  noteFailures(pass, results, scheduled);
  const isAcceptedAgain = applied.some(({ workload, record }) => record && wasRefused(api, workload));
  return isAcceptedAgain || results.some(([, result]) => needsRound(result));
}

/** Adds to `notifications` as it goes. A workload whose write fails does not keep the others from being served. */
export async function runPass(
  cluster: Cluster,
  notices: readonly NamespaceNotice[],
  notifications: Notification[],
  context: Context,
): Promise<Result> {
  const namespace = notices[0]?.namespace;
  if (namespace === undefined || !coversNamespace(cluster.settings, namespace)) return { is: 'done' };
  const api = await context.fleet.api(cluster);
  const pass: Pass = {
    api,
    cluster,
    namespace,
    notices,
    notifications,
    refusals: new PassRefusals(),
    raced: new Set(),
    failed: new Set(),
    errors: [],
  };

  let more = true;
  let rounds = 0;
  for (; more && rounds < MAX_ROUNDS && !context.isLate(); rounds++) {
    const entry = rounds > 0 ? await context.fleet.registry.get(cluster.id) : undefined;
    if (rounds > 0 && !entry?.ok) throw new Error(entry?.error ?? `${cluster.id} has left the registry`);
    if (entry?.ok) pass.cluster = entry.value;
    more = await round(pass, context);
  }
  await reportIn(pass, pass.refusals.events(), context);
  await pass.refusals.end(api, notices, !more && pass.errors.length === 0, context);
  if (pass.errors.length > 0) return { is: 'failed', error: pass.errors[0] };
  // It is out of time, or up against a busy writer.
  if (more) return { is: 'unfinished', delay: rounds < MAX_ROUNDS ? 0 : 2 * SECOND };
  const reason = pass.refusals.reason();
  return reason === undefined ? { is: 'done' } : { is: 'refused', reason };
}
