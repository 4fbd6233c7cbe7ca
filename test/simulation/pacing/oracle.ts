import { isDeepStrictEqual } from 'node:util';
import { MINUTE, SECOND } from '../../../src/model/duration.ts';
import { HOLD, SYSTEM_NAMESPACE } from '../../../src/model/names.ts';
import { whyMissed } from '../may-miss.ts';
import { second } from '../clock.ts';
import { canStart } from '../cluster/template.ts';
import { stalePods } from '../oracle.ts';
import { WINDOW } from './arbitraries.ts';

/** A requeue that an earlier one has overtaken stays in the queue until its time. */
const MOST_REQUEUES = 8;
const HOLD_IN_FORCE = 10 * SECOND;

const nameOf = ({ namespace, name }) => `${namespace.name}/${name}`;

const namedFirst = ({ namespace, after = [] }) => after.flatMap((name) => namespace.workloads.get(name) ?? []);

/** Those that it must wait for: a cycle is skipped. */
function predecessors(workload) {
  return namedFirst(workload).filter((first) => {
    const reached = new Set([first]);
    for (const one of reached) for (const next of namedFirst(one)) reached.add(next);
    return !reached.has(workload);
  });
}

/** A pod of an earlier template is the controller's to replace, which it cannot while a rollout is stuck. */
const missed = (workload) =>
  stalePods(workload)
    .filter(({ pod }) => workload.onDelete || isDeepStrictEqual(pod.revision.template, workload.object.spec.template))
    .filter((stale) => whyMissed(stale) === undefined);

/** A source has been written since the restart's pass began. */
const isOutdated = ({ reads, namespace }, { pass }) =>
  Object.keys(reads).some((id) => namespace.source(id).writes.at(-1).at >= pass.at);

/** Since an unfinished restart, some source that it reads has stayed as it was, and so may be what breaks it. */
const failsForOtherSource = ({ reads, namespace, world }, { pass }) =>
  world.clock.now >= pass.at + world.cluster.settings.rolloutTimeout &&
  Object.keys(reads).some((id) => namespace.source(id).writes.at(-1).at < pass.at);

const lacksConfig = ({ reads, namespace }) =>
  Object.entries(reads).some(([id, how]) => !canStart(how, namespace.source(id).data));

const isUndone = ({ writes, restarts }) =>
  writes.some(({ at, by, rolls }) => rolls && by !== 'reroll' && at >= restarts.at(-1)?.at);

function isHeld({ world, namespace, object }) {
  const annotations = [object.metadata, namespace, world.namespace(SYSTEM_NAMESPACE)].map((one) => one.annotations);
  return world.cluster.settings.hold || annotations.some((one) => one[HOLD] === 'true');
}

const isInWindow = (time) => (time / MINUTE) % 1440 >= WINDOW.opens && (time / MINUTE) % 1440 < WINDOW.closes;

/** Watches a world, and notes each broken rule of pacing in `violations`. Of Reroll's record it reads only the claims that it checks. */
export class PacingOracle {
  violations = [];
  mostRolling = 0;
  mostRequeues = 0;
  /** The workloads whose last restart has not ended, each with that restart. */
  #rolling = new Map();
  #stoppedSince = new Map();
  #lastUnhealthy = new Map();

  constructor(world) {
    this.world = world;
    world.watch = {
      restarted: (workload, restart) => this.#restarted(workload, restart),
      evicted: (workload, pod) => this.#evicted(workload, pod),
      synced: (workload) => {
        if (!workload.rolledOut) this.#lastUnhealthy.set(workload, Infinity);
        else if (this.#lastUnhealthy.get(workload) === Infinity) this.#lastUnhealthy.set(workload, world.clock.now);
        this.#update(workload);
      },
      sent: ({ namespace }) => {
        const { length } = world.queue.requeues(namespace);
        this.mostRequeues = Math.max(this.mostRequeues, length);
        if (length > MOST_REQUEUES) this.violations.push(`requeues pile up: ${length} for ${namespace}`);
      },
    };
  }

  /** Call it after each step that may set or lift a hold. */
  noteHolds() {
    for (const workload of this.world.workloads) {
      if (!isHeld(workload) && !this.world.cluster.settings.dryRun) this.#stoppedSince.delete(workload);
      else this.#stoppedSince.set(workload, this.#stoppedSince.get(workload) ?? this.world.clock.now);
    }
  }

  #update(workload) {
    const restart = this.#rolling.get(workload);
    if (!restart) return;
    const old =
      workload.evict && workload.pods.live.some(({ createdAt }) => second(createdAt) <= second(restart.pass.at));
    // What rolls after an undo or a replace is the user's rollout.
    const takenOver = workload.writes.some(({ at, by }) => at >= restart.at && (by === 'undo' || by === 'replace'));
    const failedAt = restart.pass.at + this.world.cluster.settings.rolloutTimeout;
    // A failed rollout gives up its slot if its fix waits for others, or if the workload was failing before it.
    const waitsForOthers = predecessors(workload).length > 0 && isOutdated(workload, restart);
    const makesWay = this.world.clock.now >= failedAt && (waitsForOthers || restart.wasUnhealthy);
    const isHalted = workload.evict && (this.#stoppedSince.has(workload) || lacksConfig(workload));
    if ((workload.rolledOut && (!old || isHalted)) || takenOver || makesWay) this.#rolling.delete(workload);
  }

  #checkHold(workload) {
    if (this.world.clock.now - this.#stoppedSince.get(workload) > HOLD_IN_FORCE)
      this.violations.push(`hold broken: ${nameOf(workload)}`);
  }

  #begin(workload, restart) {
    const { maxConcurrentRollouts = Infinity } = this.world.cluster.settings;
    for (const one of this.#rolling.keys()) this.#update(one);
    this.#rolling.set(workload, restart);
    this.mostRolling = Math.max(this.mostRolling, this.#rolling.size);
    if (this.#rolling.size > maxConcurrentRollouts)
      this.violations.push(`cap exceeded: ${[...this.#rolling.keys()].map(nameOf).join(', ')}`);
  }

  #restarted(workload, restart) {
    const { window } = this.world.cluster.settings;
    const { pass } = restart;
    const unfinished = this.#rolling.get(workload);
    restart.wasUnhealthy = unfinished
      ? unfinished.wasUnhealthy || failsForOtherSource(workload, unfinished)
      : this.#lastUnhealthy.get(workload) >= pass.at;
    this.#begin(workload, restart);
    if (window && !isInWindow(pass.at) && !isInWindow(restart.at))
      this.violations.push(`outside the window: ${nameOf(workload)}`);
    this.#checkHold(workload);

    // A pass cannot know what has happened since it began.
    const known = ({ source }) =>
      source.writes.at(-1).at < (pass.reads.findLast((read) => read.source === source) ?? pass).at;
    for (const first of predecessors(workload)) {
      if (this.#rolling.get(first)?.at < pass.at || missed(first).some((stale) => known(stale) && stale.source.data))
        this.violations.push(`order broken: ${nameOf(workload)} before ${first.name} by pass ${pass.number}`);
    }
  }

  #evicted(workload, pod) {
    const { pods, object, writes, restarts } = workload;
    this.#checkHold(workload);
    // Evictions that go on after a hold need a slot again.
    if (!this.#rolling.has(workload) && !restarts.at(-1).wasUnhealthy) this.#begin(workload, restarts.at(-1));
    const disturbed = pods.ever.some(({ byUser }) => byUser) || writes.slice(1).some(({ rolls }) => rolls);
    if (pod.ready && !disturbed && pods.live.filter(({ ready }) => ready).length < object.spec.replicas - 1)
      this.violations.push(`too many unavailable: ${nameOf(workload)}`);
  }

  /** Call it when nothing moves any more: whatever is left undone must give a reason, and a true one. */
  checkReasons() {
    const { workloads, cluster, queue, namespaces } = this.world;
    const failed = (one) => !one.rolledOut || (one.evict && this.#rolling.has(one));
    const isTrue = {
      hold: isHeld,
      window: () => cluster.settings.window && !isInWindow(this.world.clock.now),
      'dry-run': () => cluster.settings.dryRun,
      'missing-config': lacksConfig,
      'rollout-failed': failed,
      'stale-pods': (workload) => !workload.rolledOut,
      'stamp-reverted': isUndone,
      blocked: (workload) =>
        [...workload.namespace.workloads.values()].some((one) => one !== workload && (failed(one) || isUndone(one))),
      after: (workload) => predecessors(workload).some((one) => failed(one) || one.record.verdict === 'wait'),
      slot: () => workloads.filter(failed).length >= cluster.settings.maxConcurrentRollouts,
    };
    for (const workload of workloads) {
      const { verdict, reason } = workload.record;
      if ((verdict === 'wait' || missed(workload).length > 0) && !isTrue[reason]?.(workload))
        this.violations.push(`no true reason: ${nameOf(workload)} says ${reason}`);
    }
    for (const name of namespaces.keys())
      if (queue.requeues(name).length > 1) this.violations.push(`more than one requeue for waiting: ${name}`);
  }

  /** Call it when nothing is in the way any more. */
  checkEnd() {
    if (!this.world.clock.idle) this.violations.push('never ends');
    for (const workload of this.world.workloads)
      if (missed(workload).length > 0 || workload.record.verdict === 'wait')
        this.violations.push(`still pending: ${nameOf(workload)} says ${workload.record.reason}`);
  }
}
