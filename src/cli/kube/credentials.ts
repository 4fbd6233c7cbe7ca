import { bufferFromFileOrString, type KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { Cluster, User } from '@kubernetes/client-node/dist/config_types.js';
import { kubeConfigOf, pemData } from '../../cluster/kubeconfig.ts';
import { cached } from '../../fleet/cache.ts';
import { MINUTE } from '../../model/duration.ts';
import { memo } from '../../model/memo.ts';
import { parseWith } from '../../model/parsed.ts';
import { openPlugin, pluginSchema, type Credential, type PluginLimits } from './exec-plugin.ts';

/** How often the files of a token, a certificate and a CA are read again. client-go does the same for a token. */
const FILE_LIFE = MINUTE;

function withCredential(user: Partial<User>, { token, clientCertificateData, clientKeyData }: Credential) {
  return {
    ...user,
    exec: undefined,
    token: user.token || token,
    ...(clientCertificateData && { certFile: undefined, certData: pemData(clientCertificateData) }),
    ...(clientKeyData && { keyFile: undefined, keyData: pemData(clientKeyData) }),
  };
}

/** Returns a KubeConfig with the user's current credentials. `refused` means that the last ones got a 401. */
export function openCredentials(
  cluster: Cluster,
  user: Partial<User>,
  limits: PluginLimits,
): (refused: boolean) => Promise<KubeConfig> {
  const configOf = (as: Partial<User>) => cached(FILE_LIFE, () => Promise.resolve(kubeConfigOf(cluster, as)));
  if (!user.exec) return configOf(user);

  const described = parseWith(pluginSchema, user.exec);
  if (!described.ok) throw new Error(`exec: ${described.error}`);
  const clusterInfo = {
    server: cluster.server,
    'tls-server-name': cluster.tlsServerName,
    'certificate-authority-data': bufferFromFileOrString(cluster.caFile, cluster.caData)?.toString('base64'),
  };
  const plugin = openPlugin(described.value, clusterInfo, limits);
  const configWith = memo((credential: Credential) => configOf(withCredential(user, credential)));
  return async (refused) => configWith(await plugin(refused))();
}
