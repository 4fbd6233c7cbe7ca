import pMap from 'p-map';
import type { ClusterApi } from '../cluster/api.ts';
import { ApiError } from '../cluster/errors.ts';
import type { Cluster } from '../fleet/registry.ts';
import type { Namespace } from '../model/metadata.ts';
import type { Metric } from '../model/metrics.ts';
import { messageOf } from '../model/parsed.ts';
import { EVENT_REASONS, type Event, type Verdict } from '../model/verdict.ts';
import { aboutNamespace, aboutWorkload, postEvent, type Involved } from '../report/events.ts';
import type { Notification } from '../report/notify-summary.ts';
import type { Applied } from './apply.ts';
import type { Context } from './context.ts';

const EVENTS_AT_ONCE = 16;

const METRICS: Partial<Record<Event['reason'], Metric>> = {
  Restarted: 'Restarts',
  RolledOut: 'RolledOut',
  RolloutFailed: 'RolloutFailed',
  StampReverted: 'StampReverted',
};

const TOPICS: Partial<Record<Event['reason'], Notification['topic']>> = {
  Restarted: 'restart',
  RolloutFailed: 'failure',
  StampReverted: 'failure',
  Backoff: 'backoff',
};

export interface Reportable {
  about: Involved;
  /** `deployment/web`. */
  id: string;
  event: Event;
}

/** A verdict's own events if it was applied, or the server's refusal. */
export function eventsOf({ workload, events }: Verdict, result: Applied): Reportable[] {
  const about = { about: aboutWorkload(workload), id: workload.id };
  if (result.ended === 'done') return events.map((event) => ({ ...about, event }));
  if (result.ended !== 'failed' || !(result.error instanceof ApiError)) return [];
  // A busy server is nothing for the owner to act on. An admission webhook that is down gives 500.
  if (result.error.status === 429 || result.error.status > 500) return [];
  return [
    { ...about, event: { reason: 'WriteRefused', message: `Reroll's write was refused: ${result.error.message}` } },
  ];
}

/** For the kinds that could not be listed. */
export const namespaceEvents = (namespace: Namespace, problems: readonly string[]): Reportable[] =>
  problems.map((message) => ({
    about: aboutNamespace(namespace),
    id: `namespace/${namespace.name}`,
    event: { reason: 'Unreadable', message },
  }));

/** Makes Events, log lines and metrics of the decision's events, and gives the notifications. What has been done stands even if this fails. */
export async function report(
  api: ClusterApi,
  cluster: string,
  events: readonly Reportable[],
  { log, metrics, signal }: Context,
): Promise<Notification[]> {
  const notifications: Notification[] = [];
  await pMap(
    events,
    async ({ about, id, event }) => {
      const { reason, message, sources = [] } = event;
      const where = { cluster, namespace: about.namespace, workload: id };
      const fresh = await postEvent(api, about, event, signal).catch((error: unknown) => {
        log.warn('event not written', { ...where, error: messageOf(error) });
        return true;
      });
      if (!fresh) return;
      const warning = EVENT_REASONS[reason] === 'Warning';
      log[warning ? 'warn' : 'info'](reason, { ...where, detail: message });
      const metric = METRICS[reason] ?? (warning ? 'Warnings' : undefined);
      if (metric) metrics.add(metric, 1, cluster);
      const topic = TOPICS[reason];
      if (topic) notifications.push({ ...where, topic, sources, message });
    },
    { concurrency: EVENTS_AT_ONCE },
  );
  return notifications;
}

/** One message for each target. A chat that is down is counted, and never holds up a rollout. */
export async function sendNotifications(
  { id, settings }: Cluster,
  notifications: readonly Notification[],
  { fleet, log, metrics, signal }: Context,
) {
  if (notifications.length === 0 || settings.notify.length === 0) return;
  const { notify } = await import('../report/notify.ts');
  await pMap(settings.notify, async (target) => {
    try {
      await notify(target, await fleet.notifyUrl(target), notifications, signal);
    } catch (error) {
      metrics.add('NotifyFailures', 1, id);
      log.warn('notification not delivered', { cluster: id, type: target.type, error: messageOf(error) });
    }
  });
}
