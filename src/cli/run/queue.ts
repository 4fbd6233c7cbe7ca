// What SQS and Lambda's event source mapping do for the stack, in one process.
import { SECOND } from '../../model/duration.ts';
import { MAX_RECEIVES } from '../../model/limits.ts';
import type { Notice } from '../../model/notice.ts';
import { messageOf } from '../../model/parsed.ts';
import { delaySeconds, type Queue } from '../../queue/queue.ts';
import type { Message } from '../../reconcile/batch.ts';
import { retryDelay } from '../../reconcile/schedule.ts';
import type { Log } from '../../report/log.ts';
import { formOf, merge, subjectOf } from './merge.ts';

/** For each cluster, so that one that hangs holds up no other. Sweeps have their own, so that no edit waits for them. */
export const AT_ONCE = { changes: 8, sweeps: 4 };

export interface MemoryQueue extends Pick<Queue, 'send' | 'deadLetter'> {
  /** Drops all that waits or comes later, and resolves when the running batches have ended. */
  close: () => Promise<void>;
}

interface Entry {
  notice: Notice;
  /** So far. */
  receives: number;
}

interface Pool {
  limit: number;
  running: number;
  /** Subjects, the longest waiting first. */
  waiting: Set<string>;
}

interface ClusterQueue {
  /** By subject, and then by `keyOf`. */
  ready: Map<string, Map<string, Entry>>;
  running: Set<string>;
  changes: Pool;
  sweeps: Pool;
}

const clusterOf = (notice: Notice) => (notice.scope === 'fleet' ? undefined : notice.cluster);
const dueAtOf = (notice: Notice) => (notice.scope === 'namespace' ? notice.dueAt : undefined);
const isSweep = ({ notice }: Entry) => notice.scope === 'fleet' || notice.sweep !== undefined;
const keyOf = ({ notice, receives }: Entry) => `${formOf(notice)}/${receives}`;
const merged = (older: Entry | undefined, newer: Entry): Entry =>
  older ? { ...newer, notice: merge(older.notice, newer.notice) } : newer;

/** `serve` is given the ready notices of one subject, never two batches of it at once, and gives the ids to retry. */
export function openMemoryQueue(serve: (messages: Message[]) => Promise<Set<string>>, log: Log): MemoryQueue {
  const clusters = new Map<string | undefined, ClusterQueue>();
  const delayed = new Map<string, { entry: Entry; timer: NodeJS.Timeout }>();
  const batches = new Set<Promise<void>>();
  let isClosed = false;
  let lastId = 0;

  function queueOf(cluster: string | undefined): ClusterQueue {
    const pool = (limit: number): Pool => ({ limit, running: 0, waiting: new Set() });
    const queue = clusters.get(cluster) ?? {
      ready: new Map(),
      running: new Set(),
      changes: pool(AT_ONCE.changes),
      sweeps: pool(AT_ONCE.sweeps),
    };
    clusters.set(cluster, queue);
    return queue;
  }

  function lineUp({ ready, running, changes, sweeps }: ClusterQueue, subject: string): void {
    const entries = ready.get(subject);
    if (!entries || running.has(subject)) return;
    sweeps.waiting.delete(subject);
    (entries.values().every(isSweep) ? sweeps : changes).waiting.add(subject);
  }

  function makeReady(entry: Entry): void {
    const queue = queueOf(clusterOf(entry.notice));
    const subject = subjectOf(entry.notice);
    const entries = queue.ready.get(subject) ?? new Map<string, Entry>();
    queue.ready.set(subject, entries.set(keyOf(entry), merged(entries.get(keyOf(entry)), entry)));
    lineUp(queue, subject);
  }

  /** Notices for the same second share one timer, so their number is bounded by the longest delay, not by the rate. */
  function add(entry: Entry, delay: number): void {
    if (isClosed) return;
    const wait = delaySeconds(delay) * SECOND;
    if (wait === 0) return makeReady(entry);
    const dueAt = entry.receives === 0 ? dueAtOf(entry.notice) : undefined;
    const second = Math.floor((dueAt === undefined ? Date.now() + wait : Date.parse(dueAt)) / SECOND);
    const key = [clusterOf(entry.notice), subjectOf(entry.notice), keyOf(entry), second].join('/');
    const held = delayed.get(key);
    if (held && dueAt !== undefined && dueAt <= (dueAtOf(held.entry.notice) ?? '')) {
      held.entry = merged(entry, held.entry);
      return;
    }
    // Neither may come early, so the later one's timer serves both.
    clearTimeout(held?.timer);
    const next = { entry: merged(held?.entry, entry), timer: setTimeout(release, wait) };
    delayed.set(key, next);
    function release(): void {
      delayed.delete(key);
      makeReady(next.entry);
      dispatch();
    }
  }

  async function deliver(entries: readonly Entry[]): Promise<void> {
    const received = entries.map(({ notice, receives }) => ({ id: `${++lastId}`, notice, receives: receives + 1 }));
    const messages = received.map(({ notice, ...message }) => ({ ...message, body: JSON.stringify(notice) }));
    const failed = await serve(messages).catch((error: unknown) => {
      log.error('batch failed', { error: messageOf(error) });
      return new Set(messages.map(({ id }) => id));
    });
    for (const { notice, receives } of received.filter(({ id }) => failed.has(id))) {
      if (receives < MAX_RECEIVES) add({ notice, receives }, retryDelay(receives));
      else log.error('message dead-lettered', { cluster: clusterOf(notice), reason: `it failed ${receives} times` });
    }
  }

  function start(queue: ClusterQueue, pool: Pool, subject: string): void {
    const entries = [...(queue.ready.get(subject)?.values() ?? [])];
    queue.ready.delete(subject);
    pool.waiting.delete(subject);
    queue.running.add(subject);
    pool.running++;
    const batch = deliver(entries).finally(() => {
      batches.delete(batch);
      queue.running.delete(subject);
      pool.running--;
      lineUp(queue, subject);
      dispatch();
    });
    batches.add(batch);
  }

  function dispatch(): void {
    for (const queue of clusters.values()) {
      for (const pool of [queue.changes, queue.sweeps]) {
        for (const subject of pool.waiting) {
          if (pool.running >= pool.limit) break;
          start(queue, pool, subject);
        }
      }
    }
  }

  return {
    send(items) {
      for (const { notice, delay = 0 } of items) add({ notice, receives: 0 }, delay);
      dispatch();
      return Promise.resolve();
    },
    // `reconcile` logs the reason, and the next sweep does what a redrive would.
    deadLetter: () => Promise.resolve(),
    async close() {
      isClosed = true;
      for (const { timer } of delayed.values()) clearTimeout(timer);
      delayed.clear();
      clusters.clear();
      await Promise.all(batches);
    },
  };
}
