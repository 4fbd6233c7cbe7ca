import * as z from 'zod';
import { formatExactTime } from '../model/duration.ts';
import { SOURCES } from '../model/kinds.ts';
import { metadataSchema, timeSchema } from '../model/metadata.ts';
import { FEED_STATUS, HEARTBEAT, SYSTEM_NAMESPACE } from '../model/names.ts';
import { MERGE_PATCH, type ClusterApi } from './api.ts';
import { hasStatus, unlessMissing } from './errors.ts';
import { pathOf } from './paths.ts';

const VERSION = '1';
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

/** An invalid ConfigMap counts as missing, and the next sweep overwrites it. */
async function read<T>(api: ClusterApi, name: string, schema: z.ZodType<T>, signal?: AbortSignal) {
  const path = pathOf(SOURCES.configmap, SYSTEM_NAMESPACE, name);
  return schema.safeParse(await unlessMissing(api.request({ path, signal }))).data;
}

async function write(api: ClusterApi, name: string, fields: Record<string, string>, signal?: AbortSignal) {
  const request = { body: { metadata: { name }, data: { version: VERSION, ...fields } }, discard: true, signal };
  try {
    const path = pathOf(SOURCES.configmap, SYSTEM_NAMESPACE, name);
    await api.request({ ...request, method: 'PATCH', path, contentType: MERGE_PATCH }).catch((error: unknown) => {
      if (!hasStatus(error, 404)) throw error;
      return api.request({ ...request, method: 'POST', path: pathOf(SOURCES.configmap, SYSTEM_NAMESPACE) });
    });
  } catch (error) {
    // Another invocation has just created it, with equivalent data.
    if (!hasStatus(error, 409)) throw error;
  }
}

export const readHeartbeat = (api: ClusterApi, signal?: AbortSignal) => read(api, HEARTBEAT, heartbeatSchema, signal);
export const readFeed = (api: ClusterApi, signal?: AbortSignal) => read(api, FEED_STATUS, feedSchema, signal);

export function writeHeartbeat(api: ClusterApi, beat: Omit<Heartbeat, 'firstAt'>, signal?: AbortSignal) {
  const { sweptAt, managed, waiting, failed, problems } = beat;
  return write(
    api,
    HEARTBEAT,
    { sweptAt: formatExactTime(sweptAt), managed: `${managed}`, waiting: `${waiting}`, failed: `${failed}`, problems },
    signal,
  );
}

export const writeFeed = (api: ClusterApi, { sentAt, receivedAt }: Feed, signal?: AbortSignal) =>
  write(api, FEED_STATUS, { sentAt: formatExactTime(sentAt), receivedAt: formatExactTime(receivedAt) }, signal);
