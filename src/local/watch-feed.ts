import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import type { ClusterApi } from '../cluster/api.ts';
import { pathOf } from '../cluster/paths.ts';
import { SECOND } from '../model/duration.ts';
import { SOURCES } from '../model/kinds.ts';
import { IGNORE } from '../model/names.ts';
import type { Notice, Write } from '../model/notice.ts';
import { applyObject } from './administrator.ts';
import { MARKER } from './feed.ts';
import { scopeKey, type Interceptor, type Scope } from './queue.ts';
import { recent } from './recent.ts';
import { until } from './until.ts';

export interface WatchedWrite {
  cluster: string;
  namespace: string | undefined;
  write: Write;
}

/** The versions whose writes are lost. Those up to `from` have been sent before, and are only kept from a replay. */
interface Gap {
  scope: Scope;
  from: number;
  to: number;
}

interface Options {
  /** Whether an id is to get the writes in a namespace. */
  receives: (cluster: string, namespace: string | undefined) => boolean;
  /** False loses the sweeps that watch asks for. */
  sweeps?: boolean | undefined;
  /** False loses a write that has come before, as from another run. */
  repeats?: boolean | undefined;
}

const versioned = z.object({ metadata: z.object({ resourceVersion: z.coerce.number() }) });

const isIn = (scope: Scope, { cluster, namespace }: WatchedWrite) =>
  (scope.cluster ?? cluster) === cluster && (scope.namespace ?? namespace) === namespace;

function writesOf(notice: Notice): WatchedWrite[] {
  if (notice.scope === 'fleet') return [];
  const { cluster, writes } = notice;
  return writes.map((write) => ({
    cluster,
    namespace: notice.scope === 'namespace' ? notice.namespace : write.namespace,
    write,
  }));
}

/**
 * Sits between watch and the queue, so that a test can wait for its notices, or lose them. It compares versions across
 * resources, which holds because a local control plane has one etcd.
 */
export function openWatchFeed({ receives, sweeps = true, repeats = true }: Options) {
  /** By cluster id and name: the last version of each marker that has come through. */
  const markers = new Map<string, number>();
  const heard = new Set<string>();
  const gaps = new Map<string, Gap>();
  const dropped = recent<WatchedWrite>();

  function passes(one: WatchedWrite): boolean {
    if (one.write.name?.startsWith(MARKER) || !receives(one.cluster, one.namespace)) return false;
    const version = Number(one.write.resourceVersion);
    const gap = [...gaps.values()].find(({ scope, to }) => isIn(scope, one) && version <= to);
    if (gap && version > gap.from) dropped.add(one);
    return gap === undefined;
  }

  /** A write to a shared source comes in a notice of each scope. */
  function isRepeat({ scope }: Notice, { cluster, write }: WatchedWrite): boolean {
    const key = `${cluster}/${scope}/${write.resourceVersion}`;
    return heard.size === heard.add(key).size;
  }

  const interceptor: Interceptor = {
    rewrite(notice) {
      if (!sweeps && notice.scope === 'cluster' && notice.sweep) return undefined;
      const all = writesOf(notice);
      const kept = all.filter((one) => passes(one) && (repeats || !isRepeat(notice, one))).map(({ write }) => write);
      if (notice.scope === 'fleet' || kept.length === all.length) return notice;
      return kept.length > 0 ? { ...notice, writes: kept } : undefined;
    },
    onSent(notice) {
      for (const { cluster, write } of writesOf(notice)) {
        const key = `${cluster}/${write.name}`;
        const last = markers.get(key);
        if (last !== undefined) markers.set(key, Math.max(last, Number(write.resourceVersion)));
      }
    },
  };

  /**
   * Waits for the notices of all earlier writes, and gives a version that is later than theirs. A marker follows the
   * writes to ConfigMaps in order. The watches of other resources have the time of its two round trips to catch up.
   */
  async function flush(api: ClusterApi, cluster: string, namespace: string): Promise<number> {
    const name = MARKER + randomUUID();
    const [key, path] = [`${cluster}/${name}`, pathOf(SOURCES.configmap, namespace, name)];
    let writtenAt = 0;

    async function write(): Promise<number> {
      writtenAt = Date.now();
      const metadata = { name, annotations: { [IGNORE]: 'true' } };
      const marker = { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { value: randomUUID() } };
      return versioned.parse(await applyObject(api, path, marker)).metadata.resourceVersion;
    }

    async function roundTrip(): Promise<number> {
      const version = await write();
      async function hasCome(): Promise<boolean> {
        if ((markers.get(key) ?? 0) >= version) return true;
        // A watch that starts from now misses the write before.
        if (Date.now() > writtenAt + SECOND) await write();
        return false;
      }
      await until(`the watch feed of ${cluster}`, hasCome, { interval: 20 });
      return version;
    }

    markers.set(key, 0);
    try {
      await roundTrip();
      return await roundTrip();
    } finally {
      markers.delete(key);
      // One that is left behind does no harm, and its error would hide the first.
      await api.request({ method: 'DELETE', path }).catch(() => undefined);
    }
  }

  return {
    interceptor,
    flush,
    drop: (scope: Scope, from: number): void => void gaps.set(scopeKey(scope), { scope, from, to: Infinity }),
    resume(scope: Scope, to: number): void {
      const gap = gaps.get(scopeKey(scope));
      if (gap) gap.to = to;
    },
    /** Each write once and in order, though it may come in two notices, or from two runs. */
    dropped(scope: Scope): WatchedWrite[] {
      const all = dropped.all().filter((one) => isIn(scope, one));
      const byVersion = new Map(all.map((one) => [Number(one.write.resourceVersion), one]));
      return [...byVersion].sort(([a], [b]) => a - b).map(([, one]) => one);
    },
  };
}
