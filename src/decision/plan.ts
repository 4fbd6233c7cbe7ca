// What to do with one workload: restart it, wait, or only keep its record.
import { SECOND } from '../model/duration.ts';
import { valueOf, type Follow, type Rollout, type WorkloadRecord } from '../model/record.ts';
import type { Slot } from '../model/snapshot.ts';
import type { Action } from '../model/verdict.ts';
import type { DecisionContext } from './context.ts';
import type { SourceDrift } from './drift/drift.ts';
import type { Staleness } from './drift/rule.ts';
import { changesToRoll } from './gates/failures.ts';
import { firstWait, haltOf, waitForConfig, type Neighbours } from './gates/gates.ts';
import type { SlotAllocator } from './gates/slots.ts';
import { pollAt, SHORTEST_POLL, slowPollAt } from './poll.ts';
import { followOf, lastManagerOf } from './rollout/follow.ts';
import { jobFor, jobName, nextCounter } from './rollout/job.ts';
import { isReverted } from './rollout/progress.ts';
import { desiredPods, isHealthy, whyItCannotRoll, whyNothingRolls } from './rollout/rollout-status.ts';
import { stampFor, type Stamp } from './rollout/stamp.ts';
import type { Status } from './status.ts';
import type { WorkloadState } from './workload-state.ts';

export interface Plan {
  verdict: 'record' | 'wait' | 'restart';
  status: Status;
  requeueAt?: number | undefined;
  action?: Action | undefined;
  /** Set if the due restart begins with this record. Jobs have no stamp. */
  restart?: { stamp?: Stamp; rollsNothing?: boolean };
  rollout?: Rollout | undefined;
  follow?: Follow | undefined;
  run?: WorkloadRecord['run'];
  slotSince?: number;
}

const idsOf = (sources: readonly SourceDrift[]): string[] => sources.map(({ id }) => id);

/** A paused workload is stamped, and gets as long as a rollout may take before its pods are reported as stale. */
const isJustStamped = ({ record, options, now }: DecisionContext): boolean =>
  record?.reason === 'restarted' && now - (record.restarts?.at(-1)?.at ?? 0) < options.rolloutTimeout;

/** Why stale pods run though no restart is due, the worst first. */
function staleStatus({ context, drift }: WorkloadState): Status | undefined {
  const having = (is: Staleness['is']) => idsOf(drift.sources.filter(({ staleness }) => staleness.is === is));
  const [stuck] = drift.sources.flatMap(({ staleness }) => (staleness.is === 'stuck' ? [staleness.why] : []));
  const deleted = idsOf(
    drift.sources.filter(({ staleness, entry }) => staleness.is === 'restart' && valueOf(entry)?.muted),
  );
  if (having('settling').length > 0) return { reason: 'settling' };
  if (isReverted(context, drift))
    return { reason: 'stamp-reverted', sources: having('stamped'), by: lastManagerOf(context) };
  if (stuck === 'paused' && isJustStamped(context))
    return { reason: 'restarted', step: 'rolling', sources: having('stuck') };
  if (stuck) return { reason: 'stale-pods', sources: having('stuck'), why: stuck };
  if (having('stamped').length > 0)
    return { reason: 'stale-pods', sources: having('stamped'), why: whyItCannotRoll(context.workload) ?? 'left' };
  if (having('replacing').length > 0) return { reason: 'replacing', sources: having('replacing') };
  if (having('doubtful').length > 0) return { reason: 'doubtful', sources: having('doubtful') };
  if (having('ignored').length > 0) return { reason: 'ignored', sources: having('ignored'), setting: 'reloadOnCreate' };
  return deleted.length > 0 ? { reason: 'ignored', sources: deleted, setting: 'reloadOnDelete' } : undefined;
}

/** No pod is stale, and nothing rolls. */
function idleStatus({ context, drift }: WorkloadState): Status {
  const { workload, record, managed, snapshot } = context;
  if (!managed) return { reason: 'unmanaged' };
  if (!record || record.reason === 'unmanaged' || record.template === '' || record.key !== snapshot.key.id)
    return { reason: 'adopted' };
  const changed = idsOf(drift.sources.filter((source) => source.changed));
  const isSuspended = changed.length > 0 && workload.kind.runsJobs && workload.spec.suspend;
  return { reason: isSuspended ? 'suspended' : 'current', sources: changed };
}

function requeueFor(follow: Follow | undefined, status: Status, { context, drift }: WorkloadState): number | undefined {
  const { options, now } = context;
  // No pod starts while config is missing, and a notice tells when it comes.
  if (!follow || follow.stuck || drift.missing.length > 0) return undefined;
  const deadline = follow.since + options.rolloutTimeout;
  if (status.reason === 'settling')
    return Math.min(now + Math.max(SECOND, Math.round((now - follow.since) / 2)), deadline);
  return Math.min((status.reason === 'replacing' ? pollAt : slowPollAt)(follow.since, now), deadline);
}

/** No restart begins now. `wait` says why, if one is due. */
function stay(state: WorkloadState, wait?: Status): Plan {
  const { context, drift, progress } = state;
  const { rollout, evict } = progress;
  const status =
    wait ??
    (rollout && progress.status) ??
    waitForConfig(context, drift) ??
    staleStatus(state) ??
    progress.status ??
    idleStatus(state);
  const hasOldPods = drift.sources.some(({ staleness }) => ['settling', 'replacing', 'stuck'].includes(staleness.is));
  const follow = rollout && progress.status ? undefined : followOf(context, hasOldPods);
  const times = [status.requeueAt, progress.status?.requeueAt, requeueFor(follow, status, state)].filter(
    (at) => at !== undefined,
  );
  return {
    verdict: wait || rollout || status.reason === 'release' || (hasOldPods && !follow?.stuck) ? 'wait' : 'record',
    status,
    requeueAt: times.length > 0 ? Math.min(...times) : undefined,
    action: evict?.length ? { type: 'evict', pods: evict } : undefined,
    rollout,
    follow,
  };
}

/** A new rollout says nothing about its change if the workload has no pods, or is failing for another cause. */
function baselineOf(
  { context: { workload }, progress }: WorkloadState,
  { broken }: Pick<Rollout, 'broken'>,
): Rollout['baseline'] {
  if (desiredPods(workload) === 0) return 'no-pods';
  const isFailing = progress.rollout ? progress.rollout.baseline === 'unhealthy' || broken : !isHealthy(workload);
  return isFailing ? 'unhealthy' : undefined;
}

function restart(state: WorkloadState, slot: Slot | undefined): Plan {
  const { context, drift } = state;
  const { workload, options, record, now } = context;
  if (workload.kind.runsJobs) {
    const run = { counter: nextCounter(record?.run?.counter, now), pending: idsOf(drift.due) };
    return {
      verdict: 'record',
      status: { reason: 'restarted', step: 'job-pending', sources: run.pending },
      restart: {},
      run,
    };
  }
  const stamp = stampFor(context, drift);
  const action = { type: 'patch', stamp: stamp.operations, slot } as const;
  const obstacle = whyNothingRolls(workload, options);
  // Pausing must not make us forget an unfinished rollout, whose change may be what keeps others back.
  if (obstacle && !(obstacle === 'paused' && state.progress.rollout)) {
    const status: Status =
      obstacle === 'on-delete'
        ? { reason: 'stale-pods', sources: idsOf(drift.due), why: obstacle }
        : { reason: 'restarted', step: 'stamped' };
    return { verdict: 'restart', status, action, restart: { stamp, rollsNothing: true } };
  }
  const evict = options.strategy === 'evict' || undefined;
  const requeueAt = evict ? now + SECOND : now + Math.min(SHORTEST_POLL, options.rolloutTimeout);
  const changes = changesToRoll(state);
  const rollout = {
    at: now,
    ...changes,
    evict,
    gated: options.gates.length > 0 || undefined,
    baseline: baselineOf(state, changes),
  };
  return {
    verdict: 'restart',
    status: { reason: 'restarted', step: 'stamped' },
    requeueAt,
    action,
    restart: { stamp },
    rollout,
  };
}

/** The second half of a Job's restart. Its counter was recorded first, so creating the Job twice is harmless. */
function createJob(state: WorkloadState, counter: number, sources: readonly string[]): Plan {
  const { workload } = state.context;
  if (workload.spec.suspend) return { verdict: 'record', status: { reason: 'suspended', sources }, run: { counter } };
  const halt = haltOf(state.context, state.drift);
  if (halt) return stay(state, halt);
  const status = { reason: 'restarted', step: 'job-created', sources, job: jobName(workload, counter) } as const;
  // A change that has come meanwhile gets its turn in the next pass.
  const requeueAt = state.drift.due.length > 0 ? state.context.now + SECOND : undefined;
  return {
    verdict: 'restart',
    status,
    requeueAt,
    action: { type: 'job', job: jobFor(workload, counter) },
    run: { counter },
  };
}

/** Goes on with `proceed` if the workload needs no slot, or gets one. */
function inSlot(state: WorkloadState, allocate: SlotAllocator, proceed: (slot: Slot | undefined) => Plan): Plan {
  const { workload, options, settings, record, now } = state.context;
  if (settings.maxConcurrentRollouts === undefined || whyNothingRolls(workload, options)) return proceed(undefined);
  const allocated = allocate(workload);
  if ('slot' in allocated) return proceed(allocated.slot);
  // Polls slow down with the wait. This one counts from now, so that a long hold before it does not make them rare.
  const slotSince = record?.slotSince ?? now;
  const progress = state.progress.needsSlot ? { rollout: record?.rollout } : state.progress;
  const wait = { reason: 'slot', holders: allocated.holders, requeueAt: pollAt(slotSince, now, workload.uid) } as const;
  return { ...stay({ ...state, progress }, wait), slotSince };
}

/** Evictions go on after a hold. The record says so first, in the patch that takes the slot. */
function resume(state: WorkloadState, slot: Slot | undefined, wait: Status | undefined): Plan {
  const plan = stay(state, wait);
  if (!slot) return plan;
  return { ...plan, requeueAt: state.context.now + SECOND, action: { type: 'patch', stamp: [], slot } };
}

export function planFor(state: WorkloadState, neighbours: Neighbours, allocate: SlotAllocator): Plan {
  const { context, drift, progress } = state;
  const refusal = context.snapshot.refusals?.get(context.workload.uid);
  if (refusal?.of === 'restart') return stay(state, { reason: 'refused', refusal: refusal.detail });
  const run = context.workload.kind.runsJobs ? context.record?.run : undefined;
  if (run?.pending) return createJob(state, run.counter, run.pending);
  const wait = drift.due.length > 0 ? firstWait(state, neighbours) : undefined;
  if (drift.due.length > 0 && !wait) return inSlot(state, allocate, (slot) => restart(state, slot));
  return progress.needsSlot ? inSlot(state, allocate, (slot) => resume(state, slot, wait)) : stay(state, wait);
}
