import { HOUR, MINUTE } from '../../../src/model/duration.ts';
import { HOLD, SYSTEM_NAMESPACE } from '../../../src/model/names.ts';
import { APP, DB } from '../arbitraries.ts';
import { GATE } from '../cluster/pods.ts';
import { World } from '../world.ts';
import { PacingOracle } from './oracle.ts';
import { take } from '../steps.ts';

const PATIENCE = 2 * HOUR;
const DATA = { a: '1', b: '1' };

/** Makes a namespace with both sources, and workloads called `w0`, `w1` and so on. */
export function populate(world, name, specs) {
  const namespace = world.namespace(name);
  for (const id of [APP, DB]) namespace.source(id).create(DATA);
  specs.forEach(({ evict, reads = { [DB]: 'whole' }, ...spec }, index) => {
    const after = spec.after ?? [];
    const named = after.map((other) => `${(specs[other]?.kind ?? 'Deployment').toLowerCase()}/w${other}`);
    const annotations = {
      ...spec.annotations,
      ...(after.length > 0 && { 'reroll/after': named.join() }),
      ...(spec.gateAfter && { 'reroll/readiness-gates': `${GATE}=true` }),
      ...(evict && { 'reroll/strategy': 'evict' }),
    };
    const onDelete = evict && spec.kind === 'StatefulSet';
    const workload = namespace.deploy({ ...spec, name: `w${index}`, reads, annotations, onDelete });
    Object.assign(workload, { evict, after: after.map((other) => `w${other}`) });
  });
  return namespace;
}

const PACED_STEPS = {
  'edit everywhere'({ namespace: { world } }, step) {
    for (const namespace of world.namespaces.values()) namespace.source(step.source).set(step.key, step.value, step);
  },

  flap({ source }, { every, times }) {
    for (let count = 0; count < times; count++)
      source.world.clock.after(count * every, () => source.set('a', `v${count}`));
  },

  /** A hold in the settings is lifted by `reroll release`, which sweeps. */
  hold({ namespace, workload }, { level, on, notice }) {
    const { world } = namespace;
    const annotation = { [HOLD]: String(on) };
    if (level === 'workload') return workload.annotate(annotation, notice);
    if (level === 'namespace') return namespace.annotate(annotation, notice);
    if (level === 'cluster') return world.namespace(SYSTEM_NAMESPACE).annotate(annotation, notice);
    world.configure(level === 'setting' ? { hold: on } : { dryRun: on });
    world.sweep();
  },
};

/** Runs a history, sees why anything still waits, then takes every obstacle away. Gives the broken rules. */
export function runPaced(history) {
  return World.with(history, async (world) => {
    world.configure({ allowEviction: true });
    const oracle = new PacingOracle(world);
    const namespaces = history.namespaces.map((specs, index) => populate(world, `n${index}`, specs));
    const step = async (namespace, what) => {
      await take(namespace, what, PACED_STEPS);
      oracle.noteHolds();
    };
    await world.clock.advance(2 * MINUTE);
    for (const one of history.steps) await step(namespaces[(one.namespace ?? 0) % namespaces.length], one);
    await world.clock.advance(10 * MINUTE);
    if (world.queue.lost > 0) world.sweep();
    await world.clock.advance(10 * MINUTE);
    // A sweep that fails is dropped, and the next one is its retry.
    world.functions.faults = [];
    if (world.functions.passes.some(({ unfinished }) => unfinished)) world.sweep();
    await world.clock.runFor(PATIENCE);
    oracle.checkReasons();

    for (const namespace of namespaces) {
      for (const source of namespace.sources.values()) {
        if (!source.data) await step(namespace, { do: 'create', source: source.id, data: DATA });
        await step(namespace, { do: 'edit', source: source.id, key: 'a', value: 'fixed' });
      }
    }
    world.configure({ window: undefined });
    const holds = history.steps.filter(({ level }) => level);
    for (const hold of holds)
      await step(namespaces[(hold.namespace ?? 0) % namespaces.length], { ...hold, after: 0, on: false, notice: [0] });
    await world.clock.runFor(PATIENCE);
    oracle.checkEnd();
    const { violations } = oracle;
    const findings = [...new Set(violations.map((one) => `${one.split(':')[0]}: no named case`))];
    return { violations, findings, timeline: () => world.timeline() };
  });
}
