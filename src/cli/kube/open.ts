import type { RequestOptions } from 'node:https';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import * as z from 'zod';
import { openCluster, type ClusterApi } from '../../cluster/api.ts';
import type { Connection } from '../../cluster/connection.ts';
import { messageOf, parseWith, quote } from '../../model/parsed.ts';
import type { KubeFlags } from '../flags.ts';
import { UsageError } from '../usage-error.ts';
import { openPlugin, pluginSchema } from './exec-plugin.ts';
import { loadKubeconfig } from './kubeconfig.ts';
import { proxyFromEnvironment } from './proxy.ts';

/** The cluster that the user's kubeconfig points to, with the user's own permissions. */
export interface Kube {
  api: ClusterApi;
  connection: Connection;
  context: string;
  /** The context's namespace, or `default`. */
  namespace: string;
}

const pem = z.union([z.string(), z.instanceof(Buffer).transform(String)]).optional();
const credentialsSchema = z.object({
  ca: pem,
  cert: pem,
  key: pem,
  servername: z.string().optional(),
  rejectUnauthorized: z.boolean().optional(),
  // A token file ends in a new line.
  headers: z.record(z.string(), z.string().trim()),
});

/** Returns the TLS options and headers of the current context. `refused` means that the last ones got a 401. */
function openCredentials(config: KubeConfig, server: string) {
  const user = config.getCurrentUser();
  const exec: unknown = user?.exec;
  // The library takes the cluster's certificate authority only for a context that has a user.
  const plain = new KubeConfig();
  plain.loadFromClusterAndUser(
    { name: '', server, skipTLSVerify: false, ...config.getCurrentCluster() },
    { ...user, name: 'user', exec: undefined },
  );
  let plugin: ReturnType<typeof openPlugin> | undefined;

  async function read(refused: boolean) {
    const options: RequestOptions = { headers: {} };
    await plain.applyToHTTPSOptions(options);
    const found = credentialsSchema.parse(options);
    if (!exec) return found;
    const described = parseWith(pluginSchema, exec);
    if (!described.ok) throw new Error(`exec: ${described.error}`);
    plugin ??= openPlugin(described.value, {
      server,
      'tls-server-name': found.servername,
      'certificate-authority-data': found.ca && Buffer.from(found.ca).toString('base64'),
    });
    const { token, clientCertificateData: cert = found.cert, clientKeyData: key = found.key } = await plugin(refused);
    return { ...found, cert, key, headers: { ...(token && { Authorization: `Bearer ${token}` }), ...found.headers } };
  }

  return (refused: boolean) =>
    read(refused).catch((cause: unknown) => {
      const why = messageOf(cause).trim().replace(/\s+/g, ' ').replace(/\.$/, '');
      const context = quote(config.currentContext);
      throw new Error(`no credentials for context ${context}: ${why}. Get kubectl to work first`, { cause });
    });
}

async function openKube(flags: KubeFlags): Promise<Kube> {
  const { config, context, cluster } = loadKubeconfig(flags);
  const server = cluster.server.includes('://') ? cluster.server : `https://${cluster.server}`;
  if (URL.parse(server)?.protocol !== 'https:') {
    throw new UsageError(`context ${quote(context.name)} has the server ${quote(server)}: expected an https URL`);
  }
  const proxyUrl = cluster.proxyUrl ?? proxyFromEnvironment(server, process.env);
  if (proxyUrl !== undefined && !/^https?:\/\//.test(proxyUrl)) {
    throw new UsageError(`the proxy for context ${quote(context.name)} is not an http or https one, as Reroll needs`);
  }
  const credentials = openCredentials(config, server);
  const { headers: _, ...tls } = await credentials(false);
  const connection: Connection = {
    server,
    tls,
    proxyUrl,
    headers: async (refused) => (await credentials(refused)).headers,
  };
  return { api: openCluster(connection), connection, context: context.name, namespace: context.namespace || 'default' };
}

/** Runs `work` on the cluster, and closes the connections after it. */
export async function withKube<T>(flags: KubeFlags, work: (kube: Kube) => Promise<T>): Promise<T> {
  const kube = await openKube(flags);
  try {
    return await work(kube);
  } finally {
    kube.api.close();
  }
}
