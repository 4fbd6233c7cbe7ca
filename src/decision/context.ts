import type { Children } from '../model/children.ts';
import type { WorkloadRecord } from '../model/record.ts';
import type { Settings } from '../model/settings.ts';
import type { Snapshot } from '../model/snapshot.ts';
import { hasLatestRecord, newestRecord, ownRecord } from '../model/workload-record.ts';
import type { WorkloadConfig } from './config/workload-config.ts';
import { childrenOf } from './reads.ts';

/** All that goes into the decision on one workload. */
export interface DecisionContext extends WorkloadConfig {
  snapshot: Snapshot;
  settings: Settings;
  now: number;
  /** The newest record that there is: the workload's own, or a revision's copy if that was stripped or rolled back. */
  record: WorkloadRecord | undefined;
  /** Its revisions and pods. Calling it makes the pass read them. */
  children: () => Children;
}

export function contextOf(
  config: WorkloadConfig,
  snapshot: Snapshot,
  settings: Settings,
  now: number,
): DecisionContext {
  const { workload, managed } = config;
  const children = () => childrenOf(snapshot, workload);
  const mayHaveCopies = managed && workload.kind.revisions && !hasLatestRecord(workload);
  const record = mayHaveCopies ? newestRecord(workload, children().revisions) : ownRecord(workload);
  return { ...config, snapshot, settings, now, record, children };
}
