import { MINUTE } from '../../src/model/duration.ts';
import { HOLD } from '../../src/model/names.ts';
import { whyCalledCurrent, whyMissed } from './may-miss.ts';
import { whyRestarted } from './may-restart.ts';
import { isBlocked, isIntoMissingConfig, isNeeded, missedPods, stalePods, staleThroughout } from './oracle.ts';
import { take } from './steps.ts';
import { World } from './world.ts';

const DATA = { a: '1', b: '1' };
/** The reasons by which Reroll says that the pods have their config. */
const CURRENT = ['current', 'adopted', 'rolled-out'];
/** Longer than the timeout of a rollout, or the longest backoff, and the retries of a message together. */
const PATIENCE = 40 * MINUTE;

async function install(namespace, { sources = {}, workloads, connectedLate }) {
  const { world } = namespace;
  const lost = connectedLate ? { notice: [] } : {};
  for (const id of ['configmap/app', 'secret/db'])
    if (sources[id] !== null) namespace.source(id).create(sources[id] ?? DATA, lost);
  await world.clock.advance(5000);
  workloads.forEach((spec, index) => namespace.deploy({ ...spec, name: `w${index}`, ...lost }));
  if (!connectedLate) return;
  await take(namespace, { after: 20_000, do: 'edit', source: 'configmap/app', key: 'a', value: '2', ...lost });
  await take(namespace, { after: MINUTE, do: 'connect' });
}

/** The promise is about the time when writes have stopped, and nothing may be missing or held then. */
async function restore(namespace) {
  for (const source of namespace.sources.values()) {
    if (!namespace.world.workloads.some(({ reads }) => source.id in reads)) continue;
    const step = { after: 20_000, source: source.id };
    if (!source.data) await take(namespace, { ...step, do: 'create', data: DATA });
    else if (!('a' in source.data)) await take(namespace, { ...step, do: 'edit', key: 'a', value: '1' });
  }
  if (namespace.annotations[HOLD] === 'true') await take(namespace, { after: 20_000, do: 'hold', on: false });
}

/**
 * Runs a history to its end. `findings` has each miss, false `current` and needless restart as `class: case`, once.
 * `violations` says what went wrong outside the named cases.
 */
export function run(history, moreSteps) {
  return World.with(history, async (world) => {
    const namespace = world.namespace('shop');
    const findings = new Set();
    const needless = [];
    const violations = [];
    function note(what, namedCase, detail) {
      findings.add(`${what}: ${namedCase ?? 'no named case'}`);
      if (!namedCase) violations.push(`${what}: ${detail}`);
    }
    const describe = ({ source, pod }) => `${source.id} in ${pod.name} at ${new Date(world.clock.now).toISOString()}`;
    const falseCurrent = (when) => (stale) => note(`false current ${when}`, whyCalledCurrent(stale), describe(stale));

    async function settle() {
      await world.clock.runFor(PATIENCE);
      // Reroll goes on checking whether a failed rollout has healed.
      if (!world.clock.idle && world.workloads.every(({ rolledOut }) => rolledOut))
        note('endless passes', undefined, '');
    }
    function judgeAtRest() {
      for (const workload of world.workloads.filter(({ managed }) => managed)) {
        const waits = (stale) => workload.record?.reason === 'blocked' && isBlocked(stale);
        for (const stale of missedPods(workload).filter((one) => !waits(one)))
          note('miss', whyMissed(stale), describe(stale));
        if (CURRENT.includes(workload.record?.reason)) stalePods(workload).forEach(falseCurrent('at rest'));
        if (['replacing', 'settling'].includes(workload.record?.reason)) note('endless wait', undefined, workload.name);
      }
    }

    world.watch.said = (workload, reason, pass) => {
      if (CURRENT.includes(reason)) staleThroughout(workload, pass).forEach(falseCurrent('when written'));
    };
    world.watch.restarted = (workload, restart) => {
      const which = `${workload.name} by pass ${restart.pass.number}`;
      if (isIntoMissingConfig(workload, restart)) note('restart into missing config', undefined, which);
      if (!isNeeded(workload, restart)) needless.push(whyRestarted(workload, restart) ?? 'no named case');
    };

    await install(namespace, history);
    for (const step of history.steps) await take(namespace, step, moreSteps);
    await restore(namespace);
    await settle();
    if (world.queue.lost === 0) judgeAtRest();
    // A sweep that fails is dropped, and the next one is its retry.
    world.functions.faults = [];
    await take(namespace, { after: MINUTE, do: 'sweep' });
    await settle();
    judgeAtRest();

    const { passes } = world.functions;
    const done = passes.length;
    if (world.clock.idle) await take(namespace, { after: MINUTE, do: 'sweep' }).then(settle);
    if (passes.slice(done + 1).some(({ writes }) => writes > 0)) note('write in an unchanged namespace', undefined, '');
    return {
      violations,
      findings: [...findings, ...needless.map((name) => `needless restart: ${name}`)],
      restarts: world.workloads.map((workload) => workload.restarts.length),
      seen: world.functions.seen,
      timeline: () => world.timeline(),
    };
  });
}
