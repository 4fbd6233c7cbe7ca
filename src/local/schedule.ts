import { parseCluster } from '../fleet/registry.ts';
import type { Store } from '../fleet/store.ts';
import { NOTICE_VERSION, type FleetNotice } from '../model/notice.ts';
import { runTicks } from '../reconcile/ticks.ts';

async function sweepIntervals(store: Store): Promise<number[]> {
  const [entries, defaults] = await Promise.all([store.list('clusters'), store.get('defaults')]);
  return [...entries].flatMap(([id, entry]) => {
    const cluster = parseCluster(store.kind, id, entry, defaults);
    return cluster.ok ? [cluster.value.settings.sweepEvery] : [];
  });
}

/** Sweeps everything once, then ticks until `signal` aborts. It reads the registry each second, whoever writes there. */
export async function runSchedule(store: Store, send: (notice: FleetNotice) => Promise<void>, signal: AbortSignal) {
  await send({ version: NOTICE_VERSION, scope: 'fleet' });
  await runTicks(() => sweepIntervals(store).catch(() => []), send, signal);
}
