import { hash } from 'node:crypto';

export type Random = ReturnType<typeof openRandom>;

/** Each purpose has its own random stream, so that drawing more from one does not change the others. */
export function openRandom(seed: number, purpose: string) {
  let count = 0;
  const below = (limit: number): number =>
    hash('sha256', `${seed}/${purpose}/${count++}`, 'buffer').readUInt32BE() % limit;

  function take<T>(items: T[]): T {
    const [item] = items.splice(below(items.length), 1);
    if (item === undefined) throw new Error(`there is no ${purpose} to choose from`);
    return item;
  }

  return {
    below,
    pick: <T>(items: readonly T[]): T => take([...items]),
    /** Draws without replacement until all outcomes are used, so that even a short run gets each. */
    deck: <T>(...counts: [outcome: T, count: number][]): (() => T) => {
      let left: T[] = [];
      return () => {
        if (left.length === 0) left = counts.flatMap(([outcome, length]) => Array.from({ length }, () => outcome));
        return take(left);
      };
    },
  };
}
