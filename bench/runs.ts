function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const [low, high] = [sorted[Math.ceil(sorted.length / 2) - 1], sorted[Math.floor(sorted.length / 2)]];
  if (low === undefined || high === undefined) throw new Error('nothing was measured');
  return (low + high) / 2;
}

/** Returns a measurement, or nothing to skip this round. */
export type Trial = () => Promise<number | undefined> | number;

/** Interleaves the trials, so that changes in machine load affect all alike. Returns their medians. */
export async function interleave<const T extends readonly Trial[]>(
  trials: T,
  runs: number,
  warmUps?: number,
): Promise<{ [K in keyof T]: number }>;
export async function interleave(trials: readonly Trial[], runs: number, warmUps = 0): Promise<readonly number[]> {
  const series = trials.map((trial) => ({ trial, figures: new Array<number>() }));
  for (let round = -warmUps; round < runs; round++) {
    for (const { trial, figures } of series) {
      const figure = await trial();
      if (round >= 0 && figure !== undefined) figures.push(figure);
    }
  }
  return series.map(({ figures }) => median(figures));
}

export async function timed(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}
