import pMap from 'p-map';
import type { ClusterApi } from '../cluster/api.ts';
import { readChildren } from '../cluster/children.ts';
import { orForbidden } from '../cluster/errors.ts';
import { readHeartbeat } from '../cluster/heartbeat.ts';
import { readHelmHistory } from '../cluster/helm.ts';
import { readNamespace } from '../cluster/namespaces.ts';
import { readSlots } from '../cluster/slots.ts';
import { listSourceNames, readSource } from '../cluster/sources.ts';
import { listWorkloads } from '../cluster/workloads.ts';
import { decide } from '../decision/decide.ts';
import { isInScope } from '../model/scope.ts';
import type { Settings } from '../model/settings.ts';
import type { FingerprintKey, Need, Snapshot } from '../model/snapshot.ts';
import { sourceId } from '../model/source.ts';
import type { Workload } from '../model/workload.ts';

const READS_AT_ONCE = 16;

export interface Observer extends Pick<Snapshot, 'trigger' | 'refusals' | 'recordsRestored'> {
  api: ClusterApi;
  settings: Settings;
  /** From the registry. The creation of `reroll-system` counts too. */
  connectedAt: number | undefined;
  key: (workloads: readonly Workload[]) => Promise<FingerprintKey>;
  signal?: AbortSignal | undefined;
}

type Reader = Pick<Observer, 'api' | 'settings' | 'signal'>;

async function read(need: Need, snapshot: Snapshot, { api, settings, signal }: Reader): Promise<Partial<Snapshot>> {
  const namespace = snapshot.namespace.name;
  switch (need.read) {
    case 'names': {
      const names = await pMap(
        need.kinds,
        async (kind) => [kind, await listSourceNames(api, namespace, kind, signal)] as const,
      );
      return { names: { ...snapshot.names, ...Object.fromEntries(names) } };
    }
    case 'sources': {
      const sources = await pMap(
        need.sources,
        async (source) => [sourceId(source), await readSource(api, namespace, source, signal)] as const,
        { concurrency: READS_AT_ONCE },
      );
      return { sources: new Map([...snapshot.sources, ...sources]) };
    }
    case 'children': {
      const children = await readChildren({ api, namespace, workloads: snapshot.workloads, signal }, need.workloads);
      return { children: new Map([...snapshot.children, ...children]) };
    }
    case 'helmHistory': {
      const history = await readHelmHistory(api, need.release, signal);
      return { helmHistories: new Map(snapshot.helmHistories).set(need.release.id, history) };
    }
    case 'firstSweep': {
      const heartbeat = await orForbidden(readHeartbeat(api, signal));
      // A user of the CLI may not read it. One from before the connection is left from an earlier one.
      if (heartbeat === 'forbidden') return { firstSweepAt: snapshot.connectedAt };
      return { firstSweepAt: heartbeat && heartbeat.sweptAt >= snapshot.connectedAt ? heartbeat.firstAt : Infinity };
    }
    case 'slots':
      return { slots: await readSlots(api, settings, signal) };
  }
}

/** Reads what `decide` asks for, until it gives verdicts. */
export async function readAndDecide(begun: Snapshot, reader: Reader) {
  for (let snapshot = begun; ;) {
    const now = reader.api.now();
    const decision = decide(snapshot, reader.settings, now);
    if ('verdicts' in decision) return { snapshot, verdicts: decision.verdicts, now };
    snapshot = { ...snapshot, ...(await read(decision.needs, snapshot, reader)) };
  }
}

/**
 * Reads workloads, then sources, then revisions and pods. In that order, a write that a pass misses comes after its
 * read of the workload, so passes can overlap without locks. Gives nothing for a namespace that is out of scope.
 */
export async function observe(name: string, observer: Observer) {
  const { api, settings, trigger, refusals, recordsRestored, signal } = observer;
  const [{ namespace, system }, { items: workloads, problems, forbidden }] = await Promise.all([
    readNamespace(api, name, settings, signal),
    listWorkloads(api, name, settings, signal),
  ]);
  if (!namespace || !isInScope(settings, namespace)) return undefined;

  const snapshot: Snapshot = {
    namespace,
    system,
    connectedAt: Math.max(system?.createdAt ?? 0, observer.connectedAt ?? 0),
    key: await observer.key(workloads),
    trigger,
    workloads,
    forbiddenKinds: forbidden,
    observedAt: api.now(),
    recordsRestored,
    refusals,
    names: {},
    sources: new Map(),
    children: new Map(),
  };
  return { ...(await readAndDecide(snapshot, observer)), problems };
}
