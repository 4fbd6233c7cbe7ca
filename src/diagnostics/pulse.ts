import type { ClusterApi } from '../cluster/api.ts';
import { NotInstalledError } from '../cluster/errors.ts';
import { readFeed, readHeartbeat, type Feed, type Heartbeat } from '../cluster/heartbeat.ts';
import { getNamespace } from '../cluster/namespaces.ts';
import { namespaceHold } from '../decision/pacing/hold.ts';
import { formatExactTime, MINUTE, SECOND } from '../model/duration.ts';
import { SYSTEM_NAMESPACE } from '../model/names.ts';
import type { Pulse } from '../model/probe.ts';
import type { Settings } from '../model/settings.ts';
import { isFeedSilent, SLOWEST_FEED } from '../reconcile/schedule.ts';

/** An API server that was not told otherwise holds its events for 30 s. */
const PATIENCE = 45 * SECOND;

export function judgeFeed(
  beat: Heartbeat | undefined,
  feed: Feed | undefined,
  settings: Settings,
  now: number,
): Pulse['feed'] {
  if (settings.feed === 'none') return { state: 'none' };
  const lag = feed && Math.max(0, feed.receivedAt - feed.sentAt);
  // We know the API server's clock only to the second.
  const isBack = !beat || (feed !== undefined && feed.sentAt >= beat.sweptAt - SECOND);
  const awaited = isBack ? 0 : now - beat.sweptAt;
  if (isFeedSilent(beat, feed, settings) || awaited > SLOWEST_FEED) return { state: 'silent' };
  if (awaited > PATIENCE + (lag ?? 0)) return { state: 'late' };
  return lag === undefined ? { state: 'unmeasured' } : { state: 'ok', lagSeconds: lag / SECOND };
}

/** One sweep may be missed. The schedule ticks each minute. */
export const isOverdue = (sweptAt: number, { sweepEvery }: Settings, now: number): boolean =>
  now - sweptAt > 2 * sweepEvery + 2 * MINUTE;

/** What `reroll-system` says of the sweeps, the feed and a hold. */
export async function readPulse(api: ClusterApi, settings: Settings, signal: AbortSignal): Promise<Pulse> {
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
    feed: judgeFeed(beat, feed, settings, now),
    heldInside: hold !== undefined,
  };
}
