import * as z from 'zod';
import { formatExactTime } from '../model/duration.ts';
import { metadataSchema, timeSchema } from '../model/metadata.ts';
import { FEED_STATUS, HEARTBEAT } from '../model/names.ts';
import type { ClusterApi } from './api.ts';
import { readState, writeState } from './state.ts';

const count = z.coerce.number();

const heartbeatSchema = z
  .object({
    metadata: metadataSchema,
    data: z.object({ sweptAt: timeSchema, managed: count, waiting: count, failed: count, problems: z.string() }),
  })
  .transform(({ metadata, data }) => ({ ...data, firstAt: metadata.creationTimestamp }));

const feedSchema = z
  .object({ data: z.object({ sentAt: timeSchema, receivedAt: timeSchema }) })
  .transform(({ data }) => data);

/** What the last sweep found. `problems` has a line for each kind that could not be listed. */
export type Heartbeat = z.output<typeof heartbeatSchema>;
/** The last heartbeat that came back through the feed. */
export type Feed = z.output<typeof feedSchema>;

export const readHeartbeat = (api: ClusterApi, signal?: AbortSignal) =>
  readState(api, HEARTBEAT, heartbeatSchema, signal);
export const readFeed = (api: ClusterApi, signal?: AbortSignal) => readState(api, FEED_STATUS, feedSchema, signal);

export function writeHeartbeat(api: ClusterApi, beat: Omit<Heartbeat, 'firstAt'>, signal?: AbortSignal) {
  const { sweptAt, managed, waiting, failed, problems } = beat;
  return writeState(
    api,
    HEARTBEAT,
    { sweptAt: formatExactTime(sweptAt), managed: `${managed}`, waiting: `${waiting}`, failed: `${failed}`, problems },
    signal,
  );
}

export const writeFeed = (api: ClusterApi, { sentAt, receivedAt }: Feed, signal?: AbortSignal) =>
  writeState(api, FEED_STATUS, { sentAt: formatExactTime(sentAt), receivedAt: formatExactTime(receivedAt) }, signal);
