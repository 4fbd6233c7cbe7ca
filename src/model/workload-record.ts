import type { Revision } from './children.ts';
import { canonicalJson, digest, valueAt } from './json.ts';
import { REQUESTED_AT } from './names.ts';
import { fail, ok, parseJson, parseWith, type Parsed } from './parsed.ts';
import { migrateRecord, recordV1Schema } from './record-v1.ts';
import { RECORD_VERSION, recordSchema, type WorkloadRecord } from './record.ts';
import type { Workload } from './workload.ts';
import { memo } from './memo.ts';

const migratedSchema = recordV1Schema.transform(migrateRecord);

/** Gives `'newer'` for a record from a later release, which this one must leave alone. */
export function parseRecord(text: string): Parsed<WorkloadRecord | 'newer'> {
  const json = parseJson(text);
  if (!json.ok) return fail(`not a record: ${json.error}`);
  const version = valueAt(json.value, ['version']);
  if (typeof version === 'number' && version > RECORD_VERSION) return ok('newer');
  const record = parseWith<WorkloadRecord>(version === 1 ? migratedSchema : recordSchema, json.value);
  return record.ok ? record : fail(`not a record: ${record.error}`);
}

/** A garbled record, or one that came with another workload's manifest, is no record. */
function open(text: string | undefined, uid: string): WorkloadRecord | 'newer' | undefined {
  const record = text === undefined ? undefined : parseRecord(text);
  return record?.ok && (record.value === 'newer' || record.value.uid === uid) ? record.value : undefined;
}

const openOwn = memo(({ target }: Workload) => open(target.record, target.uid));

export const hasNewerRecord = (workload: Workload): boolean => openOwn(workload) === 'newer';

export function ownRecord(workload: Workload): WorkloadRecord | undefined {
  const record = openOwn(workload);
  return record === 'newer' ? undefined : record;
}

/** Whether the record on the workload is the last one that Reroll wrote. */
export const hasLatestRecord = (workload: Workload): boolean =>
  ownRecord(workload) !== undefined && !workload.target.recordIsForeign;

const LONGEST_REQUEST = 64;

/** What the record's `request` is once a pass has seen the workload. */
export const requestOf = ({ annotations }: Workload): string | undefined =>
  annotations[REQUESTED_AT]?.slice(0, LONGEST_REQUEST);

export const templateDigest = (template: unknown): string => digest(canonicalJson(template));

export const currentTemplate = memo(({ rawTemplate }: Workload) => templateDigest(rawTemplate));

/** Its record, if nobody has changed that or the template since Reroll's last write. */
export function recordOfTemplate(workload: Workload): WorkloadRecord | undefined {
  const record = hasLatestRecord(workload) ? ownRecord(workload) : undefined;
  return record && record.template === currentTemplate(workload) ? record : undefined;
}

export const hasRecordedTemplate = (workload: Workload): boolean => recordOfTemplate(workload) !== undefined;

/** `rollout undo` puts an old record back and `replace` strips it, but the revisions keep their copies. */
export function newestRecord(workload: Workload, revisions: readonly Revision[]): WorkloadRecord | undefined {
  let newest = ownRecord(workload);
  for (const revision of revisions) {
    const copy = open(revision.record, workload.target.uid);
    if (typeof copy === 'object' && copy.seq > (newest?.seq ?? -1)) newest = copy;
  }
  return newest;
}
