import { openCluster, type ClusterApi } from '../cluster/api.ts';
import { MINUTE } from '../model/duration.ts';
import type { NotifyTarget } from '../model/settings.ts';
import { eksAccess, storedAccess, type Access } from './access.ts';
import { allowance, cached, type Cached } from './cache.ts';
import { CACHE_LIFE, LOOKUP_LIMIT, openRegistry, type Cluster, type Registry } from './registry.ts';
import { openStore, type Store } from './store.ts';

export interface Fleet {
  /** For a read that must not come from the registry's cache. */
  store: Store;
  registry: Registry;
  /** The cluster's cached client. Throws if its credentials or its EKS endpoint cannot be fetched. */
  api: (cluster: Cluster) => Promise<ClusterApi>;
  notifyUrl: (target: NotifyTarget) => Promise<string>;
  close: () => void;
}

/** How long a replaced client stays open, since a running pass may still be using it. */
const DRAIN = 2 * MINUTE;

/** `location` is `ssm:/reroll/STAGE` or `file:/abs/dir`. */
export function openFleet(location: string): Fleet {
  const store = openStore(location);
  const accesses = new Map<string, { key: string; access: Access }>();
  const pools = new Map<string, { key: string; api: ClusterApi }>();
  const urls = new Map<string, Cached<string | undefined>>();
  const mayReadAgain = allowance(CACHE_LIFE, () => LOOKUP_LIMIT);

  function accessTo({ id, address }: Cluster) {
    const key = JSON.stringify(address);
    const kept = accesses.get(id);
    if (kept?.key === key) return kept;
    const access = address.eks ? eksAccess(address.eks, address) : storedAccess(store, id, address, mayReadAgain);
    const made = { key, access };
    accesses.set(id, made);
    return made;
  }

  return {
    store,
    registry: openRegistry(store),
    async api(cluster) {
      const { key: address, access } = accessTo(cluster);
      const connection = await access();
      // A token goes with each request, so a new one needs no new connections.
      const key = JSON.stringify([address, connection.server, connection.tls]);
      const kept = pools.get(cluster.id);
      if (kept?.key === key) return kept.api;
      if (kept) setTimeout(kept.api.close, DRAIN).unref();
      const api = openCluster(connection);
      pools.set(cluster.id, { key, api });
      return api;
    },
    async notifyUrl({ url, secret = '' }) {
      if (url !== undefined) return url;
      const read = urls.get(secret) ?? cached(CACHE_LIFE, () => store.get(`notify/${secret}`));
      urls.set(secret, read);
      const text = await read();
      if (text === undefined) throw new Error(`the registry has no parameter notify/${secret}`);
      return text.trim();
    },
    close() {
      for (const { api } of pools.values()) api.close();
      pools.clear();
    },
  };
}
