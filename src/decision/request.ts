// `reroll wait` asks for a pass by setting `reroll/requested-at`, and the record answers by echoing it.
import { REQUEST_MANAGER } from '../model/names.ts';
import type { WorkloadRecord } from '../model/record.ts';
import { requestOf } from '../model/workload-record.ts';
import { writesToWorkload } from './config/notices.ts';
import type { DecisionContext } from './context.ts';

/** The last request, and when a pass first saw it. */
export function lastRequest({
  workload,
  record,
  now,
}: DecisionContext): Pick<WorkloadRecord, 'request' | 'requestSeenAt'> {
  const request = requestOf(workload) ?? record?.request;
  return { request, requestSeenAt: request === record?.request ? record?.requestSeenAt : now };
}

export const hasRequestNotice = ({ workload, snapshot }: DecisionContext): boolean =>
  writesToWorkload(snapshot.trigger, workload).some(({ manager }) => manager === REQUEST_MANAGER);
