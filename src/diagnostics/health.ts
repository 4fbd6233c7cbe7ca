import type { ClusterApi } from '../cluster/api.ts';
import { NotInstalledError } from '../cluster/errors.ts';
import { readFeed, readHeartbeat, type Feed, type Heartbeat } from '../cluster/heartbeat.ts';
import { getNamespace } from '../cluster/namespaces.ts';
import { namespaceHold } from '../decision/queries.ts';
import { formatExactTime, MINUTE, SECOND } from '../model/duration.ts';
import { SYSTEM_NAMESPACE } from '../model/names.ts';
import type { Health } from '../model/probe.ts';
import type { Settings } from '../model/settings.ts';
import { isFeedSilent, SLOWEST_FEED } from '../reconcile/schedule.ts';

const FEED_GRACE = {
  /** By default an API server batches audit events for up to 30 s. */
  audit: 45 * SECOND,
  /** A heartbeat may have to wait for the next run, and EventBridge starts that at any time within its minute. */
  watch: 2 * MINUTE,
};

export function feedState(
  beat: Heartbeat | undefined,
  feed: Feed | undefined,
  settings: Settings,
  now: number,
): Health['feed'] {
  if (settings.feed === 'none') return { state: 'none' };
  const lag = feed && Math.max(0, feed.receivedAt - feed.sentAt);
  // We know the API server's clock only to the second.
  const isBack = !beat || (feed !== undefined && feed.sentAt >= beat.sweptAt - SECOND);
  const awaited = isBack ? 0 : now - beat.sweptAt;
  if (isFeedSilent(beat, feed, settings) || awaited > SLOWEST_FEED) return { state: 'silent' };
  if (awaited > FEED_GRACE[settings.feed] + (lag ?? 0)) return { state: 'late' };
  return lag === undefined ? { state: 'unmeasured' } : { state: 'ok', lagSeconds: lag / SECOND };
}

/** One sweep may be missed. The schedule ticks each minute. */
export const isOverdue = (sweptAt: number, { sweepEvery }: Settings, now: number): boolean =>
  now - sweptAt > 2 * sweepEvery + 2 * MINUTE;

/** Reads the state of the sweeps, the feed and the cluster-wide hold from `reroll-system`. */
export async function readHealth(api: ClusterApi, settings: Settings, signal: AbortSignal): Promise<Health> {
  const system = await getNamespace(api, SYSTEM_NAMESPACE, signal);
  if (system === undefined) throw new NotInstalledError(`the cluster has no namespace ${SYSTEM_NAMESPACE}`);
  const [beat, feed] = await Promise.all([readHeartbeat(api, signal), readFeed(api, signal)]);
  const now = api.now();
  const hold = namespaceHold({ namespace: system, system: undefined }, { ...settings, hold: false });
  return {
    at: formatExactTime(now),
    sweep: beat && {
      at: formatExactTime(beat.sweptAt),
      overdue: isOverdue(beat.sweptAt, settings, now),
      managed: beat.managed,
    },
    feed: feedState(beat, feed, settings, now),
    heldInside: hold !== undefined,
  };
}
