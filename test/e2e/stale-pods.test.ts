// A new template is not yet a new pod.
import { describe, expect } from 'vitest';
import { test, until } from '../support/e2e.ts';
import { AUTO, configMap, recordOf, statefulSet } from '../support/objects.ts';
import { installWeb, reasonBecomes, release, sweepOnce, warningsCome, watchObject } from '../support/scenes.ts';

const BAD = { value: 'never-ready' };
const values = async (ns, workload) => (await ns.saw(workload)).map((saw) => saw?.['configmap/app'].value).sort();

describe.concurrent('a release of config and image whose pods never get Ready', () => {
  test(
    'is followed in silence, and the old pods are never called current',
    { tags: 'both-feeds' },
    async ({ ns, onTestFinished }) => {
      const { config, web } = await installWeb(ns);
      const records = new Set();
      onTestFinished(await watchObject(ns, web, (live) => records.add(JSON.stringify(recordOf(live)))));
      await release(ns, web, config, BAD);
      await reasonBecomes(ns, web, 'replacing');
      await until('the new pod to start', async () => (await values(ns, web)).includes(BAD.value));
      await sweepOnce(ns);
      expect(await ns.record(web)).toMatchObject({ reason: 'replacing' });
      expect(await ns.events(web)).toEqual([]);

      await ns.annotate(web, { 'reroll/rollout-timeout': '1s' });
      await reasonBecomes(ns, web, 'stale-pods');
      await sweepOnce(ns);
      // The first is from before the release.
      const reasons = [...records].slice(1).map((record) => JSON.parse(record).reason);
      expect(reasons.filter((reason) => ['current', 'adopted', 'rolled-out'].includes(reason))).toEqual([]);
      expect(reasons.at(-1)).toBe('stale-pods');
      expect(await values(ns, web)).toEqual(['a', BAD.value]);
    },
  );

  test.for([
    ['has outlasted the timeout', { annotations: { ...AUTO, 'reroll/rollout-timeout': '6s' } }],
    ['has passed its progress deadline', { spec: { progressDeadlineSeconds: 6 } }],
  ])('gets one warning and no stamp once it %s', async ([, options], { ns }) => {
    const { config, web } = await installWeb(ns, options);
    await release(ns, web, config, BAD);
    await reasonBecomes(ns, web, 'stale-pods');
    await sweepOnce(ns);
    expect(await warningsCome(ns, web, 'StalePods')).toHaveLength(1);
    expect(await ns.events(web, 'Restarted')).toEqual([]);
    expect(await ns.rollouts(web)).toBe(1);
    expect(await ns.stalePods(web)).toHaveLength(1);
  });
});

describe.concurrent("the pods below a StatefulSet's partition are reported until it is lowered", () => {
  const CHANGES = {
    "Reroll's stamp": (ns, _, config) => ns.edit(config, { value: 'b' }),
    'a release': (ns, db, config) => release(ns, db, config, { value: 'b' }),
  };
  const KEPT = { some: ['db-0'], all: ['db-0', 'db-1'] };
  const CASES = Object.keys(KEPT).flatMap((kept) => Object.keys(CHANGES).map((change) => [kept, change]));

  test.for(CASES)('when it keeps %s of them from %s', async ([kept, change], { ns }) => {
    const config = configMap('app', { value: 'a' });
    const partitioned = (partition) => ({ updateStrategy: { rollingUpdate: { partition } } });
    const db = statefulSet('db', { reads: [config], spec: { replicas: 2, ...partitioned(KEPT[kept].length) } });
    await ns.install(config, db);
    await CHANGES[change](ns, db, config);
    await reasonBecomes(ns, db, 'stale-pods');
    await until(
      'the pods above it',
      async () => (await values(ns, db)).filter((one) => one === 'b').length === 2 - KEPT[kept].length,
    );
    await sweepOnce(ns);
    expect(await ns.record(db)).toMatchObject({ reason: 'stale-pods' });
    expect(await ns.stalePods(db)).toEqual(KEPT[kept]);
    expect(await warningsCome(ns, db, 'StalePods')).toEqual([expect.stringContaining('partition')]);

    await ns.patch(db, { spec: partitioned(0) });
    await ns.current(db);
    await ns.sweep();
    expect(await ns.record(db)).toMatchObject({ reason: 'current' });
    expect(await ns.rollouts(db)).toBe(1);
  });
});
