// Keeps one watch open, and hands its writes to the outbox.
import pMap from 'p-map';
import { unlessAborted } from '../cluster/abort.ts';
import type { ClusterApi } from '../cluster/api.ts';
import { hasStatus } from '../cluster/errors.ts';
import { readHeartbeat } from '../cluster/heartbeat.ts';
import { currentVersion, metadataAt, UnreadableEventError, watch, type WatchTarget } from '../cluster/watch.ts';
import { isHeartbeat } from '../feed/notices.ts';
import type { Cluster } from '../fleet/registry.ts';
import { formatExactTime, SECOND } from '../model/duration.ts';
import { messageOf } from '../model/parsed.ts';
import { coversNamespace } from '../model/scope.ts';
import { backoff, openFailures, pause, type WatchContext } from './context.ts';
import type { Outbox } from './outbox.ts';
import { keyOf } from './targets.ts';
import { WatchedWrites, type ObjectEvent } from './writes.ts';

const LOOKUPS_AT_ONCE = 8;
/** A watch that ends sooner is reopened with backoff, however it ends. */
const SHORTEST_SOUND_WATCH = 5 * SECOND;

export interface Following {
  cluster: Cluster;
  target: WatchTarget;
  /** From the checkpoint. */
  from: string | undefined;
  outbox: Outbox;
  /** False once the cluster has another feed, or has left the fleet. Its RBAC is then gone by right. */
  isWatched: () => Promise<boolean>;
}

/** Resolves when `signal` aborts, or the cluster is no longer to be watched. */
export async function follow(
  { cluster, target, from, outbox, isWatched }: Following,
  context: WatchContext,
): Promise<void> {
  const { fleet, metrics, signal } = context;
  const key = keyOf(target);
  const failures = openFailures('watch failed', { cluster: cluster.id, path: key }, context);
  const writes = new WatchedWrites(target.resource);
  let position = from;

  /** A run starts knowing no workload. Asking for each as it first changes costs less than listing all each minute. */
  async function lookUp(api: ClusterApi, events: readonly ObjectEvent[], version: string): Promise<void> {
    const unknown = writes.unknown(events).filter(({ namespace }) => coversNamespace(cluster.settings, namespace));
    await pMap(
      unknown,
      async ({ namespace, name }) => {
        // Without the earlier version, the event counts as somebody's write.
        const before = await metadataAt(api, { ...target, namespace, name }, version, signal).catch(() => undefined);
        if (before) writes.remember(before);
      },
      { concurrency: LOOKUPS_AT_ONCE },
    );
  }

  async function take(api: ClusterApi, events: readonly ObjectEvent[], version: string): Promise<void> {
    const receivedAt = api.now();
    metrics.add('EventsReceived', events.length, cluster.id);
    await lookUp(api, events, version);
    signal.throwIfAborted();
    for (const event of events) {
      const write = writes.writeOf(event, receivedAt);
      const { namespace } = event.object.metadata;
      // The heartbeat is there to measure the lag, and its data has the time that its event lacks.
      const beat =
        write && isHeartbeat(namespace, write) ? await readHeartbeat(api, signal).catch(() => undefined) : undefined;
      if (write) outbox.add(namespace || undefined, beat ? { ...write, at: formatExactTime(beat.sweptAt) } : write);
    }
  }

  async function watchOnce(): Promise<void> {
    const api = await fleet.api(cluster);
    if (position === undefined) {
      position = await currentVersion(api, target, signal);
      writes.forget();
      outbox.askForSweep();
      outbox.reach(key, position, api.now);
    }
    for await (const events of watch(api, target, position, signal)) {
      const changes = events.filter((event) => event.type !== 'BOOKMARK');
      if (changes.length > 0) await take(api, changes, position);
      position = events.at(-1)?.object.metadata.resourceVersion ?? position;
      outbox.reach(key, position, api.now);
    }
    failures.clear();
  }

  for (let shortOnes = 0; !signal.aborted;) {
    const begunAt = performance.now();
    try {
      // Getting credentials or a connection may hang, and takes no signal.
      await unlessAborted(watchOnce(), signal, 'watch');
    } catch (error) {
      if (signal.aborted || !(await isWatched())) return;
      const isUnreadable = error instanceof UnreadableEventError;
      if (isUnreadable) metrics.add('EventsSkipped', 1, cluster.id);
      // Going on from the same version would meet the same line again.
      if (isUnreadable || hasStatus(error, 410)) position = undefined;
      if (hasStatus(error, 410)) context.log.info('watch expired', { cluster: cluster.id, path: key });
      else failures.add(messageOf(error));
    }
    shortOnes = performance.now() - begunAt < SHORTEST_SOUND_WATCH ? shortOnes + 1 : 0;
    if (shortOnes > 0) await pause(backoff(shortOnes), signal);
  }
}
