import { expect, test } from 'vitest';
import { limitOf, tally } from './campaign.ts';

test.each([
  ['decision', 2000],
  ['pacing', 100],
  ['wait', 300],
])(
  '%s: %i random histories break no rule outside the named cases, and no ceiling',
  { timeout: 600_000 },
  async (suite, runs) => {
    const found = await tally(suite, 1, Array(runs).keys());
    const failed = Object.entries(found).filter(([finding, { count }]) => count > limitOf(finding, runs));
    expect(failed, `To see one: npm run simulate -- --suite ${suite} --seed 1 --show NUMBER`).toEqual([]);
  },
);
