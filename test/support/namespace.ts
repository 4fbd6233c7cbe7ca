import { randomBytes } from 'node:crypto';
import { until } from '../../src/local/until.ts';
import { MAX_DELAY } from '../../src/model/limits.ts';
import { RECORD } from '../../src/model/names.ts';
import { administer } from './admin.ts';
import { GUEST_LABEL } from './describe-stack.ts';
import { observe } from './observe.ts';

export const uniqueName = (prefix = 't') => `${prefix}-${randomBytes(4).toString('hex')}`;

const KINDS = [
  ['apps/v1', 'Deployment'],
  ['apps/v1', 'StatefulSet'],
  ['apps/v1', 'DaemonSet'],
  ['batch/v1', 'CronJob'],
  ['batch/v1', 'Job'],
];

/** A test's view of one namespace on the control plane `on`, which Reroll knows by the id `cluster`. */
function openNamespace(stack, { name, on = 'local', cluster = on }) {
  const admin = administer(stack.planes[on], name);
  const seen = observe(admin, name);
  const scope = { cluster, namespace: name };
  const flush = () => stack.flush({ ...scope, on });
  const isWatched = async () => (await stack.fleet.feedOf(cluster)) === 'watch';
  const send = (fields = {}) => stack.queue.send({ version: 1, scope: 'namespace', ...scope, ...fields });

  const settled = (options) => stack.settled({ ...scope, on, interval: 250, ...options });
  const idle = () => settled({ horizon: MAX_DELAY });

  async function pauseDelivery() {
    // An earlier notice, as of the Namespace's own creation, should be served before what the test does next.
    await settled({ horizon: 0 });
    await stack.delivery.pause(scope);
  }
  const logs = async () => (await stack.functions.logs(name)).map(({ text }) => text);

  return {
    name,
    cluster,
    stack,
    object: { apiVersion: 'v1', kind: 'Namespace', metadata: { name } },
    ...admin,
    ...seen,
    flush,
    settled,
    /** As `settled`, and no requeue is left, however far off. */
    idle,
    send,
    logs,
    /** Applies, then waits until the workloads run and Reroll has stopped following them. */
    async install(...objects) {
      await admin.apply(...objects);
      await seen.current(objects.flat().filter(({ kind }) => /^(Deployment|StatefulSet|DaemonSet)$/.test(kind)));
      await idle();
    },
    /** Sweeps, and waits for the end. Under an id that others share, only this namespace's part of a sweep is sent. */
    async sweep() {
      const sweep = { at: new Date().toISOString() };
      await (cluster === on ? send({ sweep }) : stack.queue.send({ version: 1, scope: 'cluster', cluster, sweep }));
      await settled();
    },
    sent: async () => stack.queue.sent(scope),
    pending: () => stack.queue.pending(scope),
    deadLetters: () => stack.queue.deadLetters(scope),
    history: async () => stack.nodes.history(name, on),
    /** Keeps this namespace's notices from reconcile. Resume before `settled`. */
    pauseDelivery,
    resumeDelivery: async () => stack.delivery.resume(scope),
    /**
     * The first pass after `work` gets its notices. A requeue could come sooner, and would not know who wrote.
     * This waits until every requeue is due, so it cannot be used during a long wait.
     */
    async withNotice(work) {
      await pauseDelivery();
      await work();
      await flush();
      const isWithheld = ({ state }) => state === 'in flight';
      await until('every notice to be due', async () => (await stack.queue.pending(scope)).every(isWithheld));
      await stack.delivery.resume(scope);
    },
    /** Loses the events of the writes that `work` makes here, on either feed, and gives them, for `replay`. */
    async withoutAudit(work) {
      const [feed, lost] = (await isWatched()) ? [stack.watch, scope] : [stack.audit, { ...scope, cluster: on }];
      await flush();
      const before = (await feed.dropped(lost)).length;
      await feed.drop(lost);
      try {
        await work();
        await flush();
      } finally {
        await feed.resume(lost);
      }
      return (await feed.dropped(lost)).slice(before);
    },
    replay: async (events, times) =>
      (await isWatched()) ? stack.watch.replay(cluster, events, times) : stack.audit.replay(on, events, times),
    /** For the message of a test that failed. */
    async report() {
      const workloads = (await Promise.all(KINDS.map((kind) => admin.list(...kind)))).flat().slice(0, 20);
      const parts = {
        Records: workloads.map(({ kind, metadata }) => `${kind}/${metadata.name}: ${metadata.annotations?.[RECORD]}`),
        Events: (await seen.events()).map((event) => `${event.involvedObject.name} ${event.reason}: ${event.message}`),
        Queue: (await stack.queue.pending(scope)).map(({ state, body }) => `${state}: ${body}`),
        'Dead letters': (await stack.queue.deadLetters(scope)).map(
          ({ body, attributes }) => `${body} ${JSON.stringify(attributes)}`,
        ),
        Logs: await logs(),
      };
      const lines = Object.entries(parts).flatMap(([title, list]) => [
        `${title}:`,
        ...list.slice(-25).map((line) => `  ${line}`),
      ]);
      return [`Namespace ${name} of ${cluster}`, ...lines].join('\n');
    },
  };
}

/**
 * Makes one namespace, or `count` of them. With `settings` or `address` they get a cluster id of their own.
 * `settings` may be a function of their names. `name`, `labels` and `annotations` are the Namespace's.
 */
export async function createNamespaces(
  stack,
  { count = 1, settings, address, on = 'local', name, labels, annotations } = {},
) {
  const first = name ?? uniqueName();
  const names = Array.from({ length: count }, (_, at) => (at === 0 ? first : `${first}-${at}`));
  const isGuest = settings !== undefined || address !== undefined;
  const cluster = isGuest ? first : on;
  const spaces = names.map((one) => openNamespace(stack, { name: one, on, cluster }));
  const metadata = { labels: { ...labels, ...(isGuest && { [GUEST_LABEL]: 'true' }) }, annotations };
  for (const space of spaces) await space.apply({ ...space.object, metadata: { name: space.name, ...metadata } });
  if (!isGuest) return spaces.map((space) => ({ ...space, ...stack.file.clusters.find(({ id }) => id === on) }));

  let current = { namespaces: names, ...(typeof settings === 'function' ? settings(names) : settings) };
  const guest = await stack.fleet.addGuest({ id: cluster, on, settings: current, address });
  /** Changes these settings, keeps the others, and resolves when they are in force. */
  const configure = (changes) => stack.fleet.configure(cluster, (current = { ...current, ...changes }));
  return spaces.map((space) => ({ ...space, ...guest, auditCa: stack.planes[on].certificate.files.ca, configure }));
}
