// Watches that bring only metadata.
import type { Readable } from 'node:stream';
import * as z from 'zod';
import { SECOND } from '../model/duration.ts';
import type { Resource } from '../model/kinds.ts';
import { MAX_WATCH_EVENT_LENGTH } from '../model/limits.ts';
import { lenient, metadataSchema, timeSchema } from '../model/metadata.ts';
import { parseJson } from '../model/parsed.ts';
import type { ClusterApi } from './api.ts';
import { ApiError, UnreachableError } from './errors.ts';
import { METADATA_LIST } from './list.ts';
import { pathOf } from './paths.ts';

/** A collection, or the one object in it that has `name`. */
export interface WatchTarget {
  resource: Resource;
  namespace?: string | undefined;
  name?: string | undefined;
}

/** With no fallback to whole objects, so that a watch of Secrets cannot bring their data. */
const METADATA = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1';

/** A quiet watch and a dead one look the same, until the server ends the quiet one at this time. */
export const WATCH_TIMEOUT = 20 * SECOND;
const GRACE = 5 * SECOND;

const entrySchema = z.object({
  manager: z.string().default(''),
  operation: z.string().default(''),
  subresource: z.string().optional(),
  time: lenient(timeSchema),
  fieldsV1: z.unknown().optional(),
});
const objectSchema = z.object({ metadata: metadataSchema.extend({ managedFields: z.array(entrySchema).default([]) }) });
const versioned = z.object({ metadata: z.object({ resourceVersion: z.string() }) });
const listSchema = versioned.extend({ items: z.array(objectSchema).nullable() });

const eventSchema = z.discriminatedUnion('type', [
  z.object({ type: z.enum(['ADDED', 'MODIFIED', 'DELETED']), object: objectSchema }),
  z.object({ type: z.literal('BOOKMARK'), object: versioned }),
  z.object({ type: z.literal('ERROR'), object: z.object({ code: z.number(), message: z.string().default('') }) }),
]);

/** Its annotations may hold a Secret's values, in `last-applied-configuration`. */
export type ObjectMetadata = z.output<typeof objectSchema>['metadata'];
export type WatchEvent = Exclude<z.output<typeof eventSchema>, { type: 'ERROR' }>;

/** A line of a watch is no event, and so a write may be lost. */
export class UnreadableEventError extends Error {}

const requestFor = ({ resource, namespace, name }: WatchTarget, query: Record<string, string>) => ({
  path: pathOf(resource, namespace),
  query: { ...query, fieldSelector: name && `metadata.name=${name}` },
});

/** The version from which a watch brings every later write. */
export async function currentVersion(api: ClusterApi, target: WatchTarget, signal: AbortSignal): Promise<string> {
  const list = await api.request({ ...requestFor(target, { limit: '1' }), accept: METADATA_LIST, signal });
  return versioned.parse(list).metadata.resourceVersion;
}

/** One object as it was at an earlier version of its collection. etcd keeps those for five minutes by default. */
export async function metadataAt(
  api: ClusterApi,
  target: Required<WatchTarget>,
  resourceVersion: string,
  signal: AbortSignal,
): Promise<ObjectMetadata | undefined> {
  const request = requestFor(target, { resourceVersion, resourceVersionMatch: 'Exact' });
  return listSchema.parse(await api.request({ ...request, accept: METADATA_LIST, retry: false, signal })).items?.[0]
    ?.metadata;
}

/** Unlike `readline`, it reads no further than its caller has got, and gives all that has come in one go. */
async function* linesOf(body: Readable): AsyncGenerator<string[]> {
  let unfinished = '';
  for await (const chunk of body.setEncoding('utf8')) {
    const [first = '', ...rest] = String(chunk).split('\n');
    const lines = [unfinished + first, ...rest];
    unfinished = lines.pop() ?? '';
    if (unfinished.length > MAX_WATCH_EVENT_LENGTH)
      throw new UnreadableEventError(`a line is over the limit of ${MAX_WATCH_EVENT_LENGTH / 2 ** 20} MB`);
    yield lines.filter((line) => line.trim() !== '');
  }
}

/** No error quotes the line. */
function parseLine(path: string, line: string): WatchEvent | Error {
  const json = parseJson(line);
  const event = json.ok ? eventSchema.safeParse(json.value).data : undefined;
  if (event === undefined) return new UnreadableEventError(`a line is ${json.ok ? 'no watch event' : 'not JSON'}`);
  if (event.type !== 'ERROR') return event;
  const { code, message } = event.object;
  return new ApiError(code, `GET ${path}: ${code} ${message.slice(0, 600)}`, { path });
}

/** The events after a version, in order, until the server ends the watch. A version that it no longer has gives 410. */
export async function* watch(
  api: ClusterApi,
  target: WatchTarget,
  resourceVersion: string,
  signal: AbortSignal,
): AsyncGenerator<WatchEvent[]> {
  const timeoutSeconds = String(WATCH_TIMEOUT / SECOND);
  const request = requestFor(target, { watch: 'true', allowWatchBookmarks: 'true', resourceVersion, timeoutSeconds });
  const ended = new AbortController();
  const end = () => ended.abort();
  const timer = setTimeout(end, WATCH_TIMEOUT + GRACE);
  // Not `AbortSignal.any`: over weeks, `signal` would gather one dependent for each watch.
  signal.addEventListener('abort', end);
  try {
    signal.throwIfAborted();
    for await (const lines of linesOf(await api.stream({ ...request, accept: METADATA, signal: ended.signal }))) {
      const events: WatchEvent[] = [];
      for (const line of lines) {
        const event = parseLine(request.path, line);
        if (!(event instanceof Error)) {
          events.push(event);
          continue;
        }
        yield events;
        throw event;
      }
      yield events;
    }
  } catch (cause) {
    if (!ended.signal.aborted) throw cause;
    throw new UnreachableError(`the watch is silent: it has not ended after its ${timeoutSeconds}s`, { cause });
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', end);
  }
}
