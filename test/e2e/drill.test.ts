import { expect, onTestFinished, test } from 'vitest';
import { describe, failuresOf } from '../../bench/drill/report.ts';
import { runDrill } from '../../bench/drill/run.ts';
import { scratchFolder } from '../support/scratch.ts';

test('a short drill meets every fault, and finds nothing wrong', async ({ signal }) => {
  const { path, remove } = await scratchFolder();
  onTestFinished(remove);
  const report = await runDrill({ seed: 1, edits: 100, workloads: 20, dir: path, signal, progress: () => undefined });
  expect(failuresOf(report), describe(report)).toEqual([]);
  expect(report.figures.rollouts).toBeGreaterThan(20);
  expect(report.figures['workloads judged before a sweep']).toBeGreaterThan(0);
});
