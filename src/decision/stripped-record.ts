// A writer that strips the record would answer each of our writes with one of its own, for ever.
import { hasLatestRecord, ownRecord } from '../model/workload-record.ts';
import { hasSourceNotice } from './config/affected.ts';
import type { DecisionContext } from './context.ts';
import { hasRequestNotice } from './request.ts';

/** A few `kubectl replace` in a row are no loop. */
const MOST_RESTORED = 5;

const timesRestored = ({ workload, snapshot }: DecisionContext): number =>
  snapshot.recordsRestored?.get(workload.uid) ?? 0;

/** An operator that owns the workload is expected to strip the record. Any other writer shows itself by doing so. */
export function isContested(context: DecisionContext): boolean {
  const { workload } = context;
  if (workload.owner && !ownRecord(workload)) return true;
  return !hasLatestRecord(workload) && timesRestored(context) >= MOST_RESTORED;
}

/** A revision's copy alone is no proof: another pass may have written the first record since we read the workload. */
export function wasStripped(context: DecisionContext): boolean {
  const { workload, record } = context;
  return timesRestored(context) > 0 || (record !== undefined && (record.generation ?? 0) < workload.target.generation);
}

/** A contested record is written only for a source's notice, a request or a sweep, none of which its remover causes. */
export function mayWriteContested(context: DecisionContext, isEventful: boolean): boolean {
  const { record, snapshot } = context;
  if (hasSourceNotice(context, snapshot.trigger) || hasRequestNotice(context)) return true;
  return snapshot.trigger.everything && (!record || isEventful);
}
