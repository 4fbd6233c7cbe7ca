// Version 1 of the record, and what it means in version 2. Workloads keep it until there is something else to write.
import * as z from 'zod';
import {
  commonSchema,
  flag,
  RECORD_VERSION,
  rolloutSchema,
  time,
  UNKNOWN,
  type SourceRecord,
  type WorkloadRecord,
} from './record.ts';

const entrySchema = z.object({
  fingerprint: z.string().optional(),
  reads: z.string().optional(),
  keys: z.int().optional(),
  tags: z.string().optional(),
  /** The write that gave it this fingerprint. */
  written: time,
  stamps: z.array(z.string()).optional(),
  muted: flag,
  immutable: flag,
  restarted: flag,
  /** The pods were taken for current at `at`. They could not start before `startedAt`. */
  inferred: z.object({ at: time, podsAt: time, startedAt: time.optional() }).optional(),
  /** Why stale pods were left running. */
  left: z.enum(['doubtful', 'reverted', 'on-delete']).optional(),
  /** What was missing at first. */
  awaited: z.enum(['source', 'key']).optional(),
  /** `written` is when what was missing appeared. */
  first: flag,
  /** The template changed after this time, while the source could not be read. */
  pending: time.optional(),
  /** A pending restart, and the value before it. */
  owed: z
    .object({
      since: time,
      by: z.string().optional(),
      was: z.object({ fingerprint: z.string(), written: time, restarted: flag, seenAt: time.optional() }).optional(),
    })
    .optional(),
});

const writeSchema = z.object({ at: time, deleted: flag, by: z.string().optional() });

export const recordV1Schema = z.object({
  version: z.literal(1),
  ...commonSchema.shape,
  sources: z.record(z.string(), entrySchema),
  /** The controller had not yet seen a new template, so these writes were still to be evaluated. */
  settling: z
    .object({ since: time, writes: z.record(z.string(), z.array(writeSchema)), by: z.string().optional() })
    .optional(),
  restarts: z.array(time).optional(),
  rollout: rolloutSchema.optional(),
  run: z.object({ counter: z.int().min(0), owed: z.array(z.string()).optional() }).optional(),
  lookAt: time.optional(),
});

function migrateSource(entry: z.output<typeof entrySchema>): SourceRecord {
  const { fingerprint, written, restarted, inferred, left, awaited, first, pending, owed, ...same } = entry;
  if (fingerprint === undefined && !owed)
    return { state: 'missing', keyMissingAt: awaited === 'key' ? written : undefined };
  const value = {
    ...same,
    fingerprint: fingerprint ?? UNKNOWN,
    changedAt: written,
    appearedAt: first ? written : inferred?.startedAt,
    stale: left ? (true as const) : undefined,
    lastSeen: pending === undefined ? undefined : { at: pending, template: UNKNOWN },
  };
  if (owed) {
    const { since, by, was } = owed;
    const state = was?.restarted ? ('restarted' as const) : ('changed' as const);
    const previous = was && {
      value: {
        state,
        fingerprint: was.fingerprint,
        reads: same.reads,
        changedAt: was.written,
        appearedAt: value.appearedAt,
      },
      seenAt: was.seenAt ?? since,
    };
    return { ...value, state: 'pending', since, by, previous };
  }
  if (restarted) return { ...value, state: 'restarted' };
  return { ...value, state: left === 'doubtful' ? 'doubtful' : 'adopted', firstSeenAt: inferred?.at };
}

export function migrateRecord(record: z.output<typeof recordV1Schema>): WorkloadRecord {
  const { sources, settling, restarts, run, lookAt, ...same } = record;
  // A source with no entry yet has only its notices to date a removal. No set of keys has this digest.
  const noticed = Object.entries(settling?.writes ?? {}).map(([id, writes]): [string, SourceRecord] => [
    id,
    {
      state: 'adopted',
      fingerprint: UNKNOWN,
      reads: UNKNOWN,
      changedAt: writes.at(-1)?.at ?? 0,
      by: writes.at(-1)?.by,
    },
  ]);
  const migrated = Object.entries(sources).map(([id, entry]): [string, SourceRecord] => [id, migrateSource(entry)]);
  return {
    ...same,
    version: RECORD_VERSION,
    sources: Object.fromEntries([...noticed, ...migrated]),
    follow: settling && { since: settling.since, by: settling.by },
    restarts: restarts?.map((at) => ({ at, sources: [], outcome: at === same.rollout?.at ? 'begun' : 'unknown' })),
    run: run && { counter: run.counter, pending: run.owed },
    requeueAt: lookAt,
  };
}
