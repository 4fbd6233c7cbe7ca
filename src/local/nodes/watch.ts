import type { IncomingMessage } from 'node:http';
import { get } from 'node:https';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import type { ClusterApi } from '../../cluster/api.ts';
import type { Connection } from '../../cluster/connection.ts';

interface Named {
  metadata: { namespace: string; name: string };
}

export interface Mirror<T> {
  /** By `namespace/name`. */
  items: Map<string, T>;
  /** False while the watch is down, and `items` may be behind. */
  live: boolean;
}

export interface WatchOptions<T> {
  api: ClusterApi;
  connection: Connection;
  path: string;
  schema: z.ZodType<T>;
  signal: AbortSignal;
  onChange: (key: string) => void;
}

export const keyOf = ({ metadata }: Named): string => `${metadata.namespace}/${metadata.name}`;

/** Keeps a copy of a collection, and lists it again whenever the watch ends. */
export function mirror<T extends Named>({
  api,
  connection,
  path,
  schema,
  signal,
  onChange,
}: WatchOptions<T>): Mirror<T> {
  const state: Mirror<T> = { items: new Map(), live: false };
  const listSchema = z.object({ metadata: z.object({ resourceVersion: z.string() }), items: z.array(schema) });
  const eventSchema = z.object({ type: z.enum(['ADDED', 'MODIFIED', 'DELETED']), object: schema });

  async function follow(): Promise<void> {
    const { metadata, items } = listSchema.parse(await api.request({ path, signal }));
    const before = state.items;
    state.items = new Map(items.map((item) => [keyOf(item), item]));
    const url = `${connection.server}${path}?watch=true&resourceVersion=${metadata.resourceVersion}`;
    const options = { ...connection.tls, headers: await connection.headers(false), signal, agent: false };
    for (const key of new Set([...before.keys(), ...state.items.keys()])) onChange(key);

    const reply = await new Promise<IncomingMessage>((resolve, reject) =>
      get(url, options, resolve).on('error', reject),
    );
    try {
      state.live = reply.statusCode === 200;
      for await (const line of createInterface({ input: reply })) {
        const { type, object } = eventSchema.parse(JSON.parse(line));
        if (type === 'DELETED') state.items.delete(keyOf(object));
        else state.items.set(keyOf(object), object);
        onChange(keyOf(object));
      }
    } finally {
      state.live = false;
      reply.on('error', () => undefined).destroy();
    }
  }

  void (async () => {
    while (!signal.aborted) {
      // Whether the API server stopped or the watch expired, the fix is to list again.
      await follow().catch(() => undefined);
      await sleep(250, undefined, { ref: false });
    }
  })();
  return state;
}
