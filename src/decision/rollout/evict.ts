import type { Pod } from '../../model/children.ts';
import { inLaterSecond } from '../../model/duration.ts';
import { matchesSelector } from '../../model/selector.ts';
import type { DecisionContext } from '../context.ts';
import { desiredPods } from './rollout-status.ts';

export interface Evictions {
  stale: number;
  unavailable: number;
  next: readonly Pod[];
  /** There are stale pods that it may not evict, because their owner references do not lead to the workload. */
  unproven: boolean;
}

const ordinal = ({ name }: Pod): number => Number(/-(\d+)$/.exec(name)?.[1] ?? -1);

/** The same for every pass, so that two at once choose the same pods. */
const inOrder = (a: Pod, b: Pod): number =>
  Number(a.ready) - Number(b.ready) || ordinal(b) - ordinal(a) || (a.name < b.name ? 1 : -1);

/** Pods created up to the second of `cutoff` are stale. Terminating and missing pods count as unavailable. */
export function evictionsOf({ workload, options, children }: DecisionContext, cutoff: number): Evictions {
  const { pods, unproven } = children();
  const all = pods.filter((pod) => !unproven.has(pod));
  const live = all.filter(({ terminating }) => !terminating);
  const isStale = ({ createdAt }: Pod) => !inLaterSecond(createdAt, cutoff);
  const stale = live.filter(isStale).sort(inOrder);
  const unsaid = workload.kind.name === 'Custom' && workload.spec.replicas === undefined;
  const desired = Math.max(desiredPods(workload), unsaid ? all.length : 0);
  const available = live.filter((pod) => pod.ready && (isStale(pod) || matchesSelector(options.gates, pod.labels)));
  const unavailable = Math.max(desired, live.length) - available.length;

  const { value, percent } = options.maxUnavailable;
  const most = percent ? Math.max(1, Math.floor((desired * value) / 100)) : value;
  // An unready old pod serves nobody, so only the replacements that are still on their way hold it up.
  const unready = stale.filter(({ ready }) => !ready);
  const next = unready.slice(0, Math.max(0, most - (unavailable - unready.length)));
  next.push(...stale.filter(({ ready }) => ready).slice(0, Math.max(0, most - unavailable)));
  return {
    stale: stale.length,
    unavailable,
    next,
    unproven: [...unproven].some((pod) => !pod.terminating && isStale(pod)),
  };
}
