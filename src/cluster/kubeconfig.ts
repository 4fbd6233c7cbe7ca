// The one path from a KubeConfig to a connection, for the functions and the CLI.
import type { RequestOptions } from 'node:https';
// The package's index also loads a class for each API type, which takes several times as long.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { Cluster, User } from '@kubernetes/client-node/dist/config_types.js';
import * as z from 'zod';
import type { Connection } from './connection.ts';

/** A KubeConfig of one context. The library applies a cluster's CA only if the context has a user, even an empty one. */
export function kubeConfigOf(cluster: Partial<Cluster> & Pick<Cluster, 'server'>, user: Partial<User>): KubeConfig {
  const config = new KubeConfig();
  config.loadFromClusterAndUser({ skipTLSVerify: false, ...cluster, name: 'cluster' }, { ...user, name: 'user' });
  return config;
}

/** PEM text as a kubeconfig's `…-data` fields hold it. */
export const pemData = (text: string | undefined): string | undefined => text && Buffer.from(text).toString('base64');

const pem = z.union([z.string(), z.instanceof(Buffer).transform(String)]).optional();
const optionsSchema = z.object({
  ca: pem,
  cert: pem,
  key: pem,
  servername: z.string().optional(),
  rejectUnauthorized: z.boolean().optional(),
  // A token file ends in a new line.
  headers: z.record(z.string().toLowerCase(), z.string().trim()),
});
type Options = z.output<typeof optionsSchema>;

const applied = new WeakMap<KubeConfig, Promise<Options>>();

/** The library reads files and decodes certificates at each call, so it is asked once for each KubeConfig. */
function optionsOf(config: KubeConfig): Promise<Options> {
  const known = applied.get(config);
  if (known) return known;
  const options: RequestOptions = { headers: {} };
  const asked = config.applyToHTTPSOptions(options).then(() => optionsSchema.parse(options));
  applied.set(config, asked);
  asked.catch(() => applied.delete(config));
  return asked;
}

/**
 * The connection to the current context of `config`. Each request is authenticated by what `latest` returns, which is
 * the same object for as long as the credentials stand. `refused` means that the last ones got a 401.
 */
export async function connectionOf(
  config: KubeConfig,
  latest: (refused: boolean) => KubeConfig | Promise<KubeConfig>,
): Promise<Connection> {
  const cluster = config.getCurrentCluster();
  if (cluster === null) throw new Error('the kubeconfig has no current cluster');
  const { headers: _, ...tls } = await optionsOf(config);
  return {
    server: cluster.server,
    tls,
    proxyUrl: cluster.proxyUrl,
    headers: async (refused) => (await optionsOf(await latest(refused))).headers,
  };
}
