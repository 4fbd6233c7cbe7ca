// A pass without its last step: the same reads and the same decision as reconcile's, and no write.
import { randomBytes } from 'node:crypto';
import type { ClusterApi } from '../../cluster/api.ts';
import { hasStatus, orForbidden } from '../../cluster/errors.ts';
import { keyFrom, readKey } from '../../cluster/key.ts';
import { getNamespace } from '../../cluster/namespaces.ts';
import { ownRecord } from '../../model/workload-record.ts';
import { SYSTEM_NAMESPACE } from '../../model/names.ts';
import type { Settings } from '../../model/settings.ts';
import { NO_NOTICE, type FingerprintKey, type Snapshot } from '../../model/snapshot.ts';
import type { Verdict } from '../../model/verdict.ts';
import type { Workload } from '../../model/workload.ts';
import { readAndDecide } from '../../reconcile/observe.ts';
import type { Basis } from './settings.ts';

/** What the user can see of Reroll's state in the cluster. */
export interface Installation extends Pick<Snapshot, 'system' | 'connectedAt' | 'key'> {
  /** Null if the user may not find out. */
  connected: boolean | null;
  /** The records' key is there or may be, but `key` is a stand-in for it. */
  keyIsHidden: boolean;
}

export async function readInstallation(api: ClusterApi, basis: Basis): Promise<Installation> {
  const [found, key] = await Promise.all([orForbidden(getNamespace(api, SYSTEM_NAMESPACE)), orForbidden(readKey(api))]);
  const system = found === 'forbidden' ? undefined : found;
  return {
    system,
    connected: found === 'forbidden' ? null : found !== undefined,
    // With no date, as if it were connected now.
    connectedAt: Math.max(system?.createdAt ?? 0, basis.connectedAt ?? 0) || api.now(),
    key: typeof key === 'object' ? key : keyFrom(randomBytes(32), 0),
    keyIsHidden: key === 'forbidden' && found !== undefined,
  };
}

export interface DryRun {
  snapshot: Snapshot;
  settings: Settings;
  now: number;
  /** For the workloads that a pass would have to do with. */
  verdicts: ReadonlyMap<Workload, Verdict>;
}

/**
 * Without the key no fingerprint can be compared with a record. To the decision, that is the same as sources that may
 * not be read: a restart that is pending in the record still stands, and is paced.
 */
function byRecordsAlone(snapshot: Snapshot, key: FingerprintKey): Snapshot {
  const sources = [...snapshot.sources].map(
    ([id, source]) => [id, source === 'missing' ? source : 'forbidden'] as const,
  );
  return { ...snapshot, key, sources: new Map(sources) };
}

async function decideAll(begun: Snapshot, keyIsHidden: boolean, api: ClusterApi, settings: Settings): Promise<DryRun> {
  const { snapshot, now, verdicts: all } = await readAndDecide(begun, { api, settings });
  const verdicts = new Map(all.map((verdict) => [verdict.workload, verdict]));
  const keyOf = (workload: Workload) => (keyIsHidden ? ownRecord(workload)?.key : undefined);
  for (const id of new Set(snapshot.workloads.flatMap((workload) => keyOf(workload) ?? []))) {
    const byRecords = await readAndDecide(byRecordsAlone(snapshot, { ...snapshot.key, id }), { api, settings });
    for (const verdict of byRecords.verdicts) {
      // That a required key is missing needs no fingerprint to see.
      const stands = verdicts.get(verdict.workload)?.reason === 'missing-config';
      if (keyOf(verdict.workload) === id && !stands) verdicts.set(verdict.workload, verdict);
    }
  }
  return { snapshot, settings, now, verdicts };
}

export async function dryRun(
  api: ClusterApi,
  place: Pick<Snapshot, 'workloads' | 'namespace'>,
  installation: Installation,
  settings: Settings,
): Promise<DryRun> {
  const { system, connectedAt, key, keyIsHidden } = installation;
  const unread = { names: {}, sources: new Map(), children: new Map() };
  // What the user may not list says nothing of Reroll's permissions, so no kind counts as forbidden.
  const known = { system, connectedAt, key, trigger: NO_NOTICE, forbiddenKinds: [], observedAt: api.now() };
  try {
    return await decideAll({ ...place, ...known, ...unread }, keyIsHidden, api, settings);
  } catch (error) {
    // The slots are in `reroll-system`, and their holders anywhere.
    if (!hasStatus(error, 403) || settings.maxConcurrentRollouts === undefined) throw error;
    return dryRun(api, place, installation, { ...settings, maxConcurrentRollouts: undefined });
  }
}
