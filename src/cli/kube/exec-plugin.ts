// Runs kubeconfig exec plugins. The client library's runner passes no exec info, and hides prompts, so plugins hang.
import { spawn } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import * as z from 'zod';
import { cached } from '../../fleet/cache.ts';
import { SECOND } from '../../model/duration.ts';
import { parseJson, quote } from '../../model/parsed.ts';

export const pluginSchema = z.object({
  apiVersion: z.string().default('client.authentication.k8s.io/v1beta1'),
  command: z.string(),
  args: z.array(z.coerce.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.coerce.string() })).nullish(),
  installHint: z.string().nullish(),
  interactiveMode: z.string().nullish(),
  provideClusterInfo: z.boolean().nullish(),
});
type Plugin = z.output<typeof pluginSchema>;

const credentialSchema = z.object({
  status: z
    .object({
      token: z.string().optional(),
      clientCertificateData: z.string().optional(),
      clientKeyData: z.string().optional(),
      expirationTimestamp: z.string().nullish(),
    })
    .refine(({ token, clientCertificateData }) => token || clientCertificateData),
});
export type Credential = z.output<typeof credentialSchema>['status'];

export interface PluginLimits {
  /** How long a plugin may take, unless it can prompt on the terminal. */
  timeout: number;
  /** Ends a plugin that is running. */
  signal?: AbortSignal;
}

async function run(plugin: Plugin, cluster: object, { timeout, signal }: PluginLimits): Promise<Credential> {
  signal?.throwIfAborted();
  const { apiVersion, command, args, env, installHint } = plugin;
  const interactive = process.stdin.isTTY === true && plugin.interactiveMode !== 'Never';
  const spec = { interactive, ...(plugin.provideClusterInfo && { cluster }) };
  const child = spawn(command, args ?? [], {
    env: {
      ...process.env,
      ...Object.fromEntries((env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion, kind: 'ExecCredential', spec }),
    },
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', process.stderr.isTTY ? 'inherit' : 'pipe'],
  });
  const outputs = Promise.all([child.stdout, child.stderr].map(async (stream) => (stream ? text(stream) : '')));
  const name = `its plugin ${quote(command)}`;
  const overdue = interactive ? undefined : AbortSignal.timeout(timeout);
  const stop = AbortSignal.any([overdue, signal].filter((each) => each !== undefined));
  const [[output = '', complaint = '']] = await Promise.all([outputs, once(child, 'close', { signal: stop })]).catch(
    (cause: unknown) => {
      if (!stop.aborted) throw new Error(`${name} cannot be run${installHint ? `: ${installHint}` : ''}`, { cause });
      child.kill('SIGKILL');
      // A process that the plugin has started may hold the pipes open, and with them our own process.
      for (const stream of [child.stdout, child.stderr]) stream?.destroy();
      throw new Error(`${name} ${overdue?.aborted ? `gave no answer within ${timeout / SECOND}s` : 'was stopped'}`);
    },
  );
  if (child.exitCode !== 0) throw new Error(`${name} failed${complaint.trim() ? `: ${complaint.slice(-300)}` : ''}`);
  // The output may hold a token, so no error quotes it.
  const json = parseJson(output);
  const credential = credentialSchema.safeParse(json.ok ? json.value : undefined).data;
  if (credential === undefined) throw new Error(`${name} printed no credential`);
  return credential.status;
}

/** A plugin need not say when its certificate expires. */
function expiryOf({ expirationTimestamp, clientCertificateData }: Credential): number {
  if (expirationTimestamp) return Date.parse(expirationTimestamp);
  return clientCertificateData ? new X509Certificate(clientCertificateData).validToDate.getTime() : Infinity;
}

/** Runs the plugin at first use, and again when it has failed, or its credential has expired or was refused. */
export function openPlugin(
  plugin: Plugin,
  cluster: object,
  limits: PluginLimits,
): (refused: boolean) => Promise<Credential> {
  let expiry = Infinity;
  const credential = cached(Infinity, async () => {
    // After a failure, the cache decides when to try again.
    expiry = Infinity;
    const issued = await run(plugin, cluster, limits);
    expiry = expiryOf(issued);
    return issued;
  });
  return (refused) => credential(refused || expiry <= Date.now());
}
