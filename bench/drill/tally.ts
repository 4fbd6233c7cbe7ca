export type Tally = ReturnType<typeof openTally>;

/** How often each kind of fault took effect. */
export function openTally() {
  const counts = new Map<string, number>();
  return {
    counts,
    /** Names faults that must happen, and gives the function that counts them. */
    expect<const Fault extends string>(faults: readonly Fault[]) {
      for (const fault of faults) counts.set(fault, 0);
      return (fault: Fault, times = 1): void => void counts.set(fault, (counts.get(fault) ?? 0) + times);
    },
  };
}
