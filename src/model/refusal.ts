// A refusal of the record itself cannot be noted on the workload, so it is kept in `reroll-system`.
import * as z from 'zod';
import { time } from './record.ts';
import { ownRecord } from './workload-record.ts';
import type { Workload } from './workload.ts';

export const REFUSAL_VERSION = 1;

export const refusalSchema = z.object({
  version: z.literal(REFUSAL_VERSION),
  namespace: z.string(),
  /** Of the record that the workload had, or 0. */
  seq: z.int().min(0),
  since: time,
  /** The first few for which a restart is due. */
  sources: z.array(z.string()),
  message: z.string(),
});

export type Refusal = z.output<typeof refusalSchema>;
/** By the workload's uid. */
export type Refusals = ReadonlyMap<string, Refusal>;

export const seqOf = (workload: Workload): number => ownRecord(workload)?.seq ?? 0;

/** A later record shows that writes go through again. */
export function standingRefusal(workload: Workload, refusals: Refusals): Refusal | undefined {
  const refusal = refusals.get(workload.uid);
  return refusal?.seq === seqOf(workload) ? refusal : undefined;
}
