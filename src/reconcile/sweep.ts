import pMap from 'p-map';
import type { ClusterApi } from '../cluster/api.ts';
import { readFeed, readHeartbeat, writeFeed, writeHeartbeat } from '../cluster/heartbeat.ts';
import { ownRecord } from '../model/workload-record.ts';
import { hasSourceNotice, isOfInterest, type WorkloadConfig } from '../decision/queries.ts';
import type { Cluster } from '../fleet/registry.ts';
import { NOTICE_VERSION, type ClusterNotice, type FleetNotice } from '../model/notice.ts';
import { stateOf } from '../model/record.ts';
import type { Outgoing } from '../queue/queue.ts';
import type { Context } from './context.ts';
import { isFeedSilent, isSweepDue } from './schedule.ts';
import { listManaged } from './list-managed.ts';

const version = NOTICE_VERSION;

/** Sends a notice for each cluster that is due. A broken entry costs only its own cluster the sweep. */
export async function sweepFleet(
  { tick }: FleetNotice,
  { fleet, queue, log, metrics, signal }: Context,
): Promise<void> {
  const sweep = { at: tick?.at ?? new Date().toISOString() };
  const due = await pMap(await fleet.registry.ids(), async (cluster): Promise<Outgoing[]> => {
    const entry = await fleet.registry.get(cluster);
    if (entry?.ok === false) {
      metrics.add('SweepFailures', 1, cluster);
      log.error('sweep dropped', { cluster, error: entry.error });
    }
    if (!entry?.ok || !isSweepDue(cluster, entry.value.settings, tick)) return [];
    return [{ notice: { version, scope: 'cluster', cluster, writes: [], sweep } }];
  });
  await queue.send(due.flat(), signal);
}

function summaryOf(config: WorkloadConfig) {
  const record = ownRecord(config.workload);
  return { namespace: config.workload.namespace, managed: config.managed, state: record && stateOf(record) };
}

async function beat(
  api: ClusterApi,
  { id, settings }: Cluster,
  found: readonly ReturnType<typeof summaryOf>[],
  problems: readonly string[],
  { log, metrics, signal }: Context,
) {
  const [last, feed] = await Promise.all([readHeartbeat(api, signal), readFeed(api, signal)]);
  const counts = {
    managed: found.filter(({ managed }) => managed).length,
    waiting: found.filter(({ state }) => state === 'waiting').length,
    failed: found.filter(({ state }) => state === 'failed').length,
  };
  await writeHeartbeat(api, { sweptAt: api.now(), ...counts, problems: problems.join('\n') }, signal);
  if (isFeedSilent(last, feed, settings)) {
    metrics.add('SilentFeeds', 1, id);
    log.warn('feed is silent', { cluster: id });
  }
  metrics.add('Sweeps', 1, id);
  log.info('swept', { cluster: id, ...counts, problems });
}

/** Sends a notice for each namespace that has work: all of them, or those that read the shared sources written. */
export async function sweepCluster(cluster: Cluster, notice: ClusterNotice, context: Context): Promise<void> {
  const { writes, sweep, heartbeat } = notice;
  const { signal } = context;
  const api = await context.fleet.api(cluster);
  if (heartbeat)
    return writeFeed(api, { sentAt: Date.parse(heartbeat.at), receivedAt: Date.parse(heartbeat.receivedAt) }, signal);

  const trigger = { writes, everything: false, dueAt: [] };
  const named = writes.length > 0 && writes.every(({ name }) => name !== undefined);
  const wanted = (config: WorkloadConfig) => isOfInterest(config) && (!named || hasSourceNotice(config, trigger));
  const { items, problems } = await listManaged(
    api,
    cluster.settings,
    (config) => (wanted(config) ? summaryOf(config) : undefined),
    signal,
  );
  const namespaces = [...new Set(items.map(({ namespace }) => namespace))];
  await context.queue.send(
    namespaces.map((namespace) => ({
      notice: { version, scope: 'namespace', cluster: cluster.id, namespace, writes, sweep },
    })),
    signal,
  );
  if (sweep) await beat(api, cluster, items, problems, context);
}
