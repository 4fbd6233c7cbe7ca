// The schema by which the CLI of release 2cc6211 reads a good answer to the probe `status`. Never edit it.
import * as z from 'zod';

const time = z.iso.datetime();

export const RELEASED_STATUS = z.object({
  version: z.literal(1),
  ok: z.literal(true),
  at: time,
  sweep: z.object({ at: time, overdue: z.boolean(), managed: z.int() }).optional(),
  feed: z.object({ state: z.enum(['ok', 'late', 'silent', 'unmeasured', 'none']), lagSeconds: z.number().optional() }),
  heldInside: z.boolean(),
  managed: z.int(),
  waiting: z.int(),
  failed: z.int(),
  backlog: z.array(
    z.object({
      namespace: z.string(),
      workload: z.string(),
      state: z.enum(['waiting', 'failed']),
      sources: z.array(z.string()),
      since: time.optional(),
      reason: z.string(),
      message: z.string(),
    }),
  ),
  problems: z.array(z.string()),
});
