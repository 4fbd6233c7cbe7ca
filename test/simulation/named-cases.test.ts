import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { MAY_MISS } from './may-miss.ts';
import { MAY_RESTART } from './may-restart.ts';
import { run } from './run.ts';
import {
  deletePod,
  edit,
  history,
  label,
  late,
  LATER,
  LOST,
  optIn,
  release,
  removeKey,
  sweep,
  undo,
} from './script.ts';

const UNMANAGED = { optedIn: false };
const AS_EDITED = { ...UNMANAGED, data: { a: '2', b: '1' } };
const FORTY_MINUTES = 2_400_000;

/** Reroll is wrong in the first history and right in its twin, though it sees the very same in both. */
const TWINS = [
  [
    'A change in the second of a new pod',
    history([release(LATER, 2, LOST), edit(700, 'a', '2', LOST)], { startAfter: 300 }),
    history([release(LATER, 2, LOST), edit(100, 'a', '2', LOST), label(600, LOST)], { startAfter: 300 }),
  ],
  [
    'A removal before the first record',
    history([removeKey(LATER, 'b', LOST), optIn(LATER)], UNMANAGED),
    history([optIn(2 * LATER)], { ...UNMANAGED, data: { a: '1' } }),
  ],
  [
    'A removal behind another write',
    history([edit(LATER, 'a', '2', late(20_000)), release(2000, 2, LOST), removeKey(5000, 'b', LOST)]),
    history([edit(LATER, 'a', '2', late(20_000)), removeKey(0, 'b', LOST), release(2000, 2, LOST)]),
  ],
  [
    'A removal behind another write',
    history([edit(LATER, 'a', '2', LOST), edit(0, 'c', '1', LOST), release(2000, 2, LOST), removeKey(5000, 'c', LOST)]),
    history([edit(LATER, 'a', '2', LOST), release(2000, 2, LOST), removeKey(5000, 'c', LOST)]),
  ],
  [
    'A change and its reversal',
    history([edit(LATER, 'a', '2', LOST), deletePod(1000), edit(9000, 'a', '1')]),
    history([deletePod(LATER + 1000), edit(8000, 'a', '2', LOST), edit(1000, 'a', '1')]),
  ],
  [
    'An old change with no record',
    history([edit(LATER, 'a', '2', LOST), optIn(FORTY_MINUTES)], UNMANAGED),
    history([label(LATER, LOST), optIn(FORTY_MINUTES)], AS_EDITED),
  ],
  [
    'A change while a pod starts',
    history([release(LATER, 2, LOST), edit(2000, 'a', '2')], { startAfter: 3000, readyAfter: 0 }),
    history([release(LATER, 2, LOST), edit(2000, 'a', '2')], { startAfter: 1000, readyAfter: 2000 }),
  ],
  [
    'An idle write after a release or opt-in',
    history([label(LATER, LOST), optIn(LATER)], AS_EDITED),
    history([edit(LATER, 'a', '2', LOST), optIn(LATER)], UNMANAGED),
  ],
  [
    'A removal before a release',
    history([removeKey(LATER, 'b', LOST), release(2000, 2, LOST), removeKey(5000, 'b', LOST)]),
    history([release(LATER + 2000, 2, LOST), removeKey(5000, 'b', LOST)]),
  ],
  [
    'A removal that is put back',
    history([deletePod(LATER), removeKey(5000, 'b', LOST), sweep(9000), edit(1000, 'b', '1')]),
    history([removeKey(LATER - 5000, 'b', LOST), deletePod(5000), sweep(14_000), edit(1000, 'b', '1')]),
  ],
];

/** Reroll could tell these apart, and does not want to. */
const CHOSEN = [
  ['A rollback of the stamp', history([edit(LATER, 'a', '2'), undo(5000)], { readyAfter: 4000 })],
  ['A change that new pods have anyway', history([edit(LATER, 'a', '2'), deletePod(1000)])],
];

test.each(TWINS)('%s cannot be decided', async (name, wrong, right) => {
  const [one, twin] = [await run(wrong), await run(right)];
  expect(one, one.timeline()).toMatchObject({ faults: [], excuses: [name] });
  expect(twin, twin.timeline()).toMatchObject({ faults: [], excuses: [] });
  expect(JSON.stringify(twin.seen, null, 1)).toBe(JSON.stringify(one.seen, null, 1));
});

test.each(CHOSEN)('%s is left as it is', async (name, history) => {
  expect(await run(history)).toMatchObject({ faults: [], excuses: [name] });
});

test('the oracle excuses only the cases that are shown here and named in the docs', () => {
  const excused = new Set(Object.keys({ ...MAY_MISS, ...MAY_RESTART }));
  const docs = readFileSync(new URL('../../../docs/limits.md', import.meta.url), 'utf8');
  expect(new Set([...TWINS, ...CHOSEN].map(([name]) => name))).toEqual(excused);
  expect(new Set(Array.from(docs.matchAll(/^\| \*\*(.+?)\*\*/gm), ([, name]) => name))).toEqual(excused);
});
