// Whether the API server refuses Reroll's writes to a workload, as far as the user may find out.
import * as z from 'zod';
import type { ClusterApi } from '../../cluster/api.ts';
import { orForbidden } from '../../cluster/errors.ts';
import { list } from '../../cluster/list.ts';
import { pathOf } from '../../cluster/paths.ts';
import { formatTime, inLaterSecond } from '../../model/duration.ts';
import { EVENTS } from '../../model/kinds.ts';
import { MAX_REFUSALS } from '../../model/limits.ts';
import { lenient, timeSchema } from '../../model/metadata.ts';
import { FIELD_MANAGER } from '../../model/names.ts';
import { standingRefusal, type Refusals } from '../../model/refusal.ts';
import { ownRecord } from '../../model/workload-record.ts';
import { statusOf } from '../../model/workload-status.ts';
import type { Workload } from '../../model/workload.ts';

export interface RefusalReport {
  /** Where it is noted. Only a refusal of the restart alone can be in the record. */
  from: 'record' | 'reroll-system' | 'event';
  since: string | null;
  message: string;
}

const eventSchema = z.object({
  metadata: z.object({ uid: z.string() }),
  involvedObject: z.object({ uid: z.string().default('') }),
  /** By the same clock as the record's `at`, which the creation time is not. */
  firstTimestamp: lenient(timeSchema),
  message: z.string().default(''),
});

export interface KnownRefusals {
  stored: Refusals | 'forbidden';
  /** Empty where `stored` tells all. */
  events: z.output<typeof eventSchema>[] | 'forbidden';
}

export function readRefusalEvents(api: ClusterApi, namespace: string): Promise<KnownRefusals['events']> {
  const request = { path: pathOf(EVENTS, namespace), fieldSelector: `reason=WriteRefused,source=${FIELD_MANAGER}` };
  return orForbidden(list(api, request, (item) => eventSchema.parse(item)));
}

/** An Event outlasts its refusal, so it counts only where the stored ones are out of reach, or had no room for more. */
export async function knownRefusals(
  api: ClusterApi,
  namespace: string,
  stored: KnownRefusals['stored'],
): Promise<KnownRefusals> {
  if (stored !== 'forbidden' && stored.size < MAX_REFUSALS) return { stored, events: [] };
  return { stored, events: await readRefusalEvents(api, namespace) };
}

function fromEvents(workload: Workload, events: KnownRefusals['events']): RefusalReport | null {
  const recordedAt = ownRecord(workload)?.at ?? 0;
  const later = (events === 'forbidden' ? [] : events)
    .filter(({ involvedObject }) => involvedObject.uid === workload.uid)
    .map(({ firstTimestamp: at = 0, message }) => ({ at, message }))
    .filter(({ at }) => inLaterSecond(at, recordedAt))
    .sort((a, b) => a.at - b.at);
  const [first, last] = [later[0], later.at(-1)];
  return first && last ? { from: 'event', since: formatTime(first.at), message: last.message } : null;
}

export function refusalOf(workload: Workload, { stored, events }: KnownRefusals): RefusalReport | null {
  const refusals: Refusals = stored === 'forbidden' ? new Map() : stored;
  const status = statusOf(workload, refusals);
  if (status?.state !== 'refused') return fromEvents(workload, events);
  return {
    from: standingRefusal(workload, refusals) ? 'reroll-system' : 'record',
    since: status.since === undefined ? null : formatTime(status.since),
    message: status.message,
  };
}
