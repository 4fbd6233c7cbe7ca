import { expect, test } from 'vitest';
import { FEEDS } from '../../bench/drill/feed.ts';
import { describe, failuresOf } from '../../bench/drill/report.ts';
import { runDrill } from '../../bench/drill/run.ts';
import { scratchFolder } from '../support/scratch.ts';

// Side by side, since both mostly wait.
test.concurrent.for(FEEDS)(
  'a short drill on the %s feed meets every fault, and finds nothing wrong',
  async (feed, { signal, onTestFinished }) => {
    const { path, remove } = await scratchFolder();
    onTestFinished(remove);
    const report = await runDrill({
      feed,
      seed: 1,
      edits: 100,
      workloads: 20,
      dir: path,
      signal,
      progress: () => undefined,
    });
    expect(failuresOf(report), describe(report)).toEqual([]);
    expect(report.figures.rollouts).toBeGreaterThan(20);
    expect(report.figures['workloads judged before a sweep']).toBeGreaterThan(0);
  },
);
