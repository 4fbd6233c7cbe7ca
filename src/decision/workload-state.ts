import type { DecisionContext } from './context.ts';
import type { Drift } from './drift/drift.ts';
import type { Progress } from './rollout/progress.ts';

/** What is true of one workload, before anything is decided. */
export interface WorkloadState {
  context: DecisionContext;
  /** Whether its pods are stale. */
  drift: Drift;
  /** Where its last restart stands. */
  progress: Progress;
}
