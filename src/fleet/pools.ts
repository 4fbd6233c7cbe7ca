import { openCluster, type ClusterApi } from '../cluster/api.ts';
import { MINUTE } from '../model/duration.ts';
import type { Access } from './access.ts';

/** One client, and so one pool of connections, for each cluster. */
export interface Pools {
  /**
   * The cluster's cached client, or a new one if `access` is another function or gives another server or TLS options.
   * Ask again for each piece of work: a client keeps the certificate that it was opened with.
   */
  api: (id: string, access: Access) => Promise<ClusterApi>;
  close: () => void;
}

/** How long a replaced client stays open, since a running pass may still be using it. */
const DRAIN = 2 * MINUTE;

export function openPools(): Pools {
  const current = new Map<string, { access: Access; key: string; api: ClusterApi }>();
  const open = new Set<ClusterApi>();
  const close = (api: ClusterApi) => {
    if (open.delete(api)) api.close();
  };

  return {
    async api(id, access) {
      const connection = await access();
      // A token goes with each request, so a new one needs no new connections.
      const key = JSON.stringify([connection.server, connection.tls, connection.proxyUrl]);
      const kept = current.get(id);
      if (kept?.access === access && kept.key === key) return kept.api;
      if (kept) setTimeout(close, DRAIN, kept.api).unref();
      const api = openCluster(connection);
      current.set(id, { access, key, api });
      open.add(api);
      return api;
    },
    close() {
      open.forEach(close);
      current.clear();
    },
  };
}
