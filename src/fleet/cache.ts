import { SECOND } from '../model/duration.ts';

/** Returns the cached value, or with `refresh` a new one. Concurrent callers share one load. */
export type Cached<T> = (refresh?: boolean) => Promise<T>;

/** Failures are cached too, briefly, so that a service that throttles us does not get even more requests. */
const FAILURE_LIFE = SECOND;

/** False too if the clock has been set back. */
export function isFresh(since: number, life: number): boolean {
  const age = Date.now() - since;
  return age >= 0 && age < life;
}

export function cached<T>(life: number, load: (refresh: boolean) => Promise<T>): Cached<T> {
  let last: { value: Promise<T>; since: number; life: number; loading: boolean } | undefined;

  return (refresh = false) => {
    if (last && isFresh(last.since, last.life) && (last.loading || !refresh)) return last.value;
    // The age counts from before the load, since the value may change at any moment after that.
    const next = { since: Date.now(), value: load(refresh), life, loading: true };
    next.value.then(
      () => Object.assign(next, { loading: false }),
      () => Object.assign(next, { loading: false, since: Date.now(), life: FAILURE_LIFE }),
    );
    last = next;
    return next.value;
  };
}

/** A rate limiter: returns true at most `count` times in each period of `life`. */
export function allowance(life: number, count: () => number): () => boolean {
  const period = { since: -Infinity, left: 0 };
  return () => {
    if (!isFresh(period.since, life)) Object.assign(period, { since: Date.now(), left: count() });
    return period.left-- > 0;
  };
}
