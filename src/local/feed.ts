import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import type { ClusterApi } from '../cluster/api.ts';
import { unlessMissing } from '../cluster/errors.ts';
import { pathOf } from '../cluster/paths.ts';
import { SOURCES } from '../model/kinds.ts';
import type { Answer, Post } from './gateway.ts';
import { scopeKey, type Scope } from './queue.ts';
import { recent } from './recent.ts';
import { until } from './until.ts';

const eventSchema = z.looseObject({
  objectRef: z
    .looseObject({ resource: z.string().optional(), namespace: z.string().optional(), name: z.string().optional() })
    .optional(),
});
const batchSchema = z.object({ items: z.array(eventSchema) });

export type AuditEvent = z.output<typeof eventSchema>;

/** The cluster ids that receive audit events for that namespace of that control plane, each with its token. */
export type Route = (cluster: string, namespace: string | undefined) => { id: string; token: string }[];

/** Begins the name of a ConfigMap that is written only to see it come through a feed. */
export const MARKER = 'reroll-flush-';

const namespaceOf = ({ objectRef }: AuditEvent) =>
  objectRef?.resource === 'namespaces' ? objectRef.name : objectRef?.namespace;

const isIn = (scope: Scope, cluster: string, event: AuditEvent) =>
  (scope.cluster ?? cluster) === cluster && (scope.namespace === undefined || scope.namespace === namespaceOf(event));

/** Sits between the API servers and ingest, so that a test can observe, drop and replay audit events. */
export function openFeed(ingest: (post: Post) => Promise<Answer>, route: Route) {
  const seen = recent<{ cluster: string; event: AuditEvent; dropped: boolean }>();
  const accepted = recent<{ cluster: string; event: AuditEvent; at: number }>();
  const dropping = new Map<string, Scope>();
  const markers = new Map<string, boolean>();
  const underWay = new Set<Promise<unknown>>();
  let copies = (_cluster: string): number => 1;

  /** A control plane's own id gets the API server's own headers, and so the token from its webhook kubeconfig. */
  async function deliver(cluster: string, events: readonly AuditEvent[], own?: Post['headers']): Promise<Answer> {
    const targets = new Map<string, { token: string; items: AuditEvent[] }>();
    for (const event of events) {
      for (const { id, token } of route(cluster, namespaceOf(event))) {
        const target = targets.get(id) ?? { token, items: [] };
        target.items.push(event);
        targets.set(id, target);
      }
    }
    const answers = await Promise.all(
      [...targets].map(([id, { token, items }]) => {
        const authorization = own && id === cluster ? (own.authorization ?? '') : `Bearer ${token}`;
        const body = Buffer.from(
          JSON.stringify({ kind: 'EventList', apiVersion: 'audit.k8s.io/v1', metadata: {}, items }),
        );
        const headers = {
          ...own,
          'content-type': 'application/json',
          'content-length': String(body.length),
          authorization,
        };
        return ingest({ cluster: id, headers, body });
      }),
    );
    return answers.find(({ statusCode }) => statusCode !== 200) ?? { statusCode: 200 };
  }

  async function receive({ cluster, headers, body }: Post): Promise<Answer> {
    const events: AuditEvent[] = [];
    for (const event of batchSchema.parse(JSON.parse(body.toString())).items) {
      const name = event.objectRef?.name ?? '';
      if (name.startsWith(MARKER)) {
        if (markers.has(name)) markers.set(name, true);
        continue;
      }
      const dropped = [...dropping.values()].some((scope) => isIn(scope, cluster, event));
      seen.add({ cluster, event, dropped });
      if (!dropped) events.push(event);
    }
    const length = events.length === 0 ? 0 : copies(cluster);
    const work = Promise.all(Array.from({ length }, () => deliver(cluster, events, headers)));
    underWay.add(work);
    const answers = await work.finally(() => underWay.delete(work));
    if (answers.some(({ statusCode }) => statusCode === 200))
      for (const event of events) accepted.add({ cluster, event, at: Date.now() });
    return answers[0] ?? { statusCode: 200 };
  }

  /** Waits for all earlier audit events. They are sent in request order, so it is enough to wait for a marker's. */
  async function flush(api: ClusterApi): Promise<void> {
    const name = MARKER + randomUUID();
    markers.set(name, false);
    try {
      // Deleting what is not there changes nothing, and is audited all the same.
      await unlessMissing(api.request({ method: 'DELETE', path: pathOf(SOURCES.configmap, 'default', name) }));
      await until('the audit feed', () => markers.get(name), { interval: 20 });
    } finally {
      markers.delete(name);
    }
    await Promise.all(underWay);
  }

  const eventsOf = (scope: Scope, onlyDropped: boolean) =>
    seen
      .all()
      .flatMap(({ cluster, event, dropped }) =>
        (dropped || !onlyDropped) && isIn(scope, cluster, event) ? [event] : [],
      );

  return {
    receive,
    flush,
    /** A scope's `cluster` is here the id of a control plane. */
    controls: {
      /** Drops these events from now on, while still answering the API server with 200. */
      drop: (scope: Scope = {}): void => void dropping.set(scopeKey(scope), scope),
      resume: (scope: Scope = {}): void => void dropping.delete(scopeKey(scope)),
      seen: (scope: Scope = {}) => eventsOf(scope, false),
      dropped: (scope: Scope = {}) => eventsOf(scope, true),
      /** Those that ingest answered with 200, and when. */
      accepted: (scope: Scope = {}) => accepted.all().filter(({ cluster, event }) => isIn(scope, cluster, event)),
      /** Posts events as one batch, `times` at once, whether or not they are being dropped. Gives the statuses. */
      replay: (cluster: string, events: readonly AuditEvent[], times = 1): Promise<number[]> =>
        Promise.all(Array.from({ length: times }, async () => (await deliver(cluster, events)).statusCode)),
      /** `choose` says how many times to deliver each batch: 0 drops it, 2 duplicates it. */
      setCopies: (choose: typeof copies = () => 1): void => void (copies = choose),
    },
  };
}
