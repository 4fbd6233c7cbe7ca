import { openCluster, type ClusterApi } from '../cluster/api.ts';
import type { Connection } from '../cluster/connection.ts';
import { MINUTE } from '../model/duration.ts';

const MANAGER = 'local-admin';

/** The API server's own limit. The functions' shorter one would fail a sound request on a machine that is busy. */
export const ADMIN_TIMEOUT = MINUTE;

/** Our client under another field manager and user agent, since ingest drops what Reroll itself wrote. */
export function openAdministrator(connection: Connection): ClusterApi {
  const headers = async (refresh: boolean) => ({ ...(await connection.headers(refresh)), 'user-agent': MANAGER });
  const api = openCluster({ ...connection, headers }, ADMIN_TIMEOUT);
  return {
    ...api,
    request(request) {
      const writes = request.method !== undefined && request.method !== 'GET' && request.method !== 'DELETE';
      return api.request({ ...request, query: { ...(writes && { fieldManager: MANAGER }), ...request.query } });
    },
  };
}

/** Server-side apply of one object at `path`. */
export const applyObject = (api: ClusterApi, path: string, body: unknown): Promise<unknown> =>
  api.request({
    method: 'PATCH',
    path,
    body,
    contentType: 'application/apply-patch+yaml',
    query: { force: 'true' },
  });
