import { openCluster } from '../../src/cluster/api.ts';
import { ADMIN_TIMEOUT } from '../../src/local/administrator.ts';
import { startControlPlane } from '../../src/local/control-plane.ts';
import { administer } from './admin.ts';
import { scratchFolder } from './scratch.ts';

/** A control plane with nothing of Reroll in it, for tests of what gets installed. */
export async function startBareCluster(options = {}) {
  const folder = await scratchFolder();
  const plane = await startControlPlane({ dir: folder.path, ...options });
  const opened = [];
  const keep = (client) => (opened.push(client.api ?? client), client);
  return {
    plane,
    dir: folder.path,
    admin: (namespace = 'default') => keep(administer(plane, namespace)),
    /** Our client, with these headers over the administrator's. */
    client(more = {}, address = {}) {
      const headers = async () => ({ ...(await plane.connection.headers(false)), ...more });
      return keep(openCluster({ ...plane.connection, ...address, headers }, ADMIN_TIMEOUT));
    },
    async stop() {
      for (const api of opened) api.close();
      await plane.stop();
      await folder.remove();
    },
  };
}

export const AS_GROUP = { 'impersonate-user': 'someone', 'impersonate-group': 'reroll' };
