// Runs many random histories, all of them whatever it finds, and counts the findings.
import * as fc from 'fast-check';
import { histories } from './arbitraries.ts';
import { pacedHistories } from './pacing/arbitraries.ts';
import { runPaced } from './pacing/run.ts';
import { run } from './run.ts';

export const SUITES = { decision: { arbitrary: histories, run }, pacing: { arbitrary: pacedHistories, run: runPaced } };

/** The nth history of a seed. Each has a generator of its own, so that it can be run again alone. */
export const parametersOf = (seed, index) => ({
  seed: (Math.imul(seed, 0x9e3779b1) + index) | 0,
  numRuns: 1,
  unbiased: true,
});

/** Gives how often each finding came, and for each the first few histories that have it. */
export async function tally(suite, seed, indexes) {
  const { arbitrary, run } = SUITES[suite];
  const found = {};
  for (const index of indexes) {
    const [history] = await fc.sample(arbitrary, parametersOf(seed, index));
    const { findings } = await run(history).catch((error) => ({ findings: [`${error.message}: no named case`] }));
    for (const finding of findings) {
      const entry = (found[finding] ??= { count: 0, examples: [] });
      entry.count++;
      if (entry.examples.length < 5) entry.examples.push(index);
    }
  }
  return found;
}

/** Needless restarts in 1,000 histories. Any other finding must be a named case. */
const CEILINGS = {
  'needless restart: A change while a pod starts': 1000,
  'needless restart: A value that returns': 1000,
  'needless restart: A change that new pods have anyway': 1000,
  'needless restart: A removal before a release': 1000,
  'needless restart: An idle write next to a release or opt-in': 1000,
};

export const limitOf = (finding, runs) =>
  finding in CEILINGS ? (CEILINGS[finding] * runs) / 1000 : finding.endsWith('no named case') ? 0 : Infinity;
