import type { NOTIFY_TOPICS } from '../model/settings.ts';

export type Topic = (typeof NOTIFY_TOPICS)[number];

export interface Notification {
  topic: Topic;
  cluster: string;
  namespace: string;
  /** Such as `deployment/web`. */
  workload: string;
  /** Such as `secret/db`, and who wrote it if a notice tells. */
  sources: readonly { source: string; by?: string }[];
  message: string;
}

/** The workloads of one namespace to which the same thing happened for the same sources. */
export interface Group extends Pick<Notification, 'topic' | 'cluster' | 'namespace' | 'sources'> {
  workloads: Pick<Notification, 'workload' | 'message'>[];
  moreSources: number;
  moreWorkloads: number;
}

/** What one message says. Each `more…` counts what was left off a list. */
export interface Summary {
  counts: Record<Topic, number>;
  groups: Group[];
  moreGroups: number;
}

/** Failures first, so that it is never what gets cut. */
const ORDER: readonly Topic[] = ['failure', 'backoff', 'restart'];

const keyOf = ({ topic, cluster, namespace, sources }: Notification): string =>
  JSON.stringify([ORDER.indexOf(topic), cluster, namespace, sources.map(({ source }) => source).sort()]);

/** Groups the notifications, with no list longer than `most`. */
export function summaryOf(notifications: readonly Notification[], most: number): Summary {
  const all = [...Map.groupBy(notifications, keyOf)].sort(([one], [other]) => (one < other ? -1 : 1));
  const groups = all.slice(0, most).flatMap(([, items]): Group[] => {
    const [first] = items;
    if (first === undefined) return [];
    const named = items.flatMap(({ sources }) => sources.filter(({ by }) => by !== undefined));
    const sources = first.sources
      .slice(0, most)
      .map(({ source }) => named.find((one) => one.source === source) ?? { source });
    const workloads = items.slice(0, most).map(({ workload, message }) => ({ workload, message }));
    const { topic, cluster, namespace } = first;
    const more = { moreSources: first.sources.length - sources.length, moreWorkloads: items.length - workloads.length };
    return [{ topic, cluster, namespace, sources, workloads, ...more }];
  });
  const count = (topic: Topic) => notifications.filter((item) => item.topic === topic).length;
  const counts = { restart: count('restart'), failure: count('failure'), backoff: count('backoff') };
  return { counts, groups, moreGroups: all.length - groups.length };
}
