// A Job or CronJob has no pods to judge, so its creation is what a write is compared with.
import { describe, expect } from 'vitest';
import { RUN_OF } from '../../src/model/names.ts';
import { test, until } from '../support/e2e.ts';
import { configMap, cronJob, job } from '../support/objects.ts';
import { nextSecond } from '../support/scenes.ts';

const settings = { kinds: ['CronJob', 'Job'], quietPeriod: '0s' };

/** A CronJob and a Job, each with a source of its own. */
const pairs = (prefix) =>
  Object.entries({ nightly: cronJob, migrate: job }).map(([suffix, build]) => {
    const config = configMap(`${prefix}-${suffix}`, { value: 'a' });
    return { config, workload: build(config.metadata.name, { reads: [config] }) };
  });

const isOfSource = ({ objectRef, write }) => (objectRef ?? write).resource === 'configmaps';
const apart = (events) => [events.filter(isOfSource), events.filter((event) => !isOfSource(event))];
const BATCHES = {
  'both notices in one pass': (events) => [events],
  "the source's notice first": apart,
  "the workload's notice first": (events) => apart(events).toReversed(),
  'no notice': () => [],
};

async function deliver(ns, batches) {
  for (const batch of batches) {
    await ns.replay(batch);
    await ns.settled();
  }
  if (batches.length === 0) await ns.sweep();
}

/** The Jobs that Reroll has made, once all have finished and a sweep has had the chance to add one. */
async function runs(ns) {
  await until('the Jobs to finish', async () =>
    (await ns.list('batch/v1', 'Job')).every(({ status }) => status.completionTime),
  );
  await ns.sweep();
  return (await ns.list('batch/v1', 'Job', RUN_OF)).map(({ spec }) => spec.template.metadata.labels.app).sort();
}

describe.concurrent('a CronJob or Job that no pass has seen yet', () => {
  const DELIVERIES = Object.keys(BATCHES);

  const runsOneJobAfter =
    (gap) =>
    async (delivery, { namespace }) => {
      const ns = await namespace({ settings });
      const all = pairs('edited');
      await ns.install(all.map(({ config }) => config));
      const events = await ns.withoutAudit(async () => {
        await nextSecond();
        await Promise.all(
          all.map(async ({ config, workload }) => {
            await ns.create(workload);
            const editAt = Date.now() + gap;
            await until('the time of the edit', () => Date.now() >= editAt, { interval: 10 });
            await ns.edit(config, { value: 'b' });
          }),
        );
      });
      await deliver(ns, BATCHES[delivery](events));
      await until('a Job for each', async () => (await ns.list('batch/v1', 'Job', RUN_OF)).length >= all.length);
      expect(await runs(ns)).toEqual(['edited-migrate', 'edited-nightly']);
    };

  test.for(DELIVERIES)('runs one Job for an edit 6 s after its creation: %s', runsOneJobAfter(6000));

  // Within one second, only the times of audit events can tell which came first.
  test.for(DELIVERIES.filter((delivery) => delivery !== 'no notice'))(
    'runs one Job for an edit 10 ms after its creation: %s',
    { tags: 'audit-only' },
    runsOneJobAfter(10),
  );

  test.for(DELIVERIES)(
    'runs none for config that came just before or after it: %s',
    async (delivery, { namespace }) => {
      const ns = await namespace({ settings });
      await ns.settled();
      const objects = [
        ...pairs('before').flatMap(({ config, workload }) => [config, workload]),
        ...pairs('after').flatMap(({ config, workload }) => [workload, config]),
      ];
      const events = await ns.withoutAudit(async () => {
        for (const object of objects) await ns.create(object);
      });
      await deliver(ns, BATCHES[delivery](events));
      expect(await runs(ns)).toEqual([]);

      // Each was managed all along.
      for (const config of objects.filter(({ kind }) => kind === 'ConfigMap')) await ns.edit(config, { value: 'b' });
      await ns.settled();
      expect(await runs(ns)).toEqual(['after-migrate', 'after-nightly', 'before-migrate', 'before-nightly']);
    },
  );
});
