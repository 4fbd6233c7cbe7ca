// Runs kubeconfig exec plugins. The client library's runner passes no exec info, and hides prompts, so plugins hang.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import * as z from 'zod';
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
type Credential = z.output<typeof credentialSchema>['status'];

async function run(plugin: Plugin, cluster: object): Promise<Credential> {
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
  await once(child, 'close').catch((cause: unknown) => {
    throw new Error(`${name} cannot be run${installHint ? `: ${installHint}` : ''}`, { cause });
  });
  const [output = '', complaint = ''] = await outputs;
  if (child.exitCode !== 0) throw new Error(`${name} failed${complaint.trim() ? `: ${complaint.slice(-300)}` : ''}`);
  // The output may hold a token, so no error quotes it.
  const json = parseJson(output);
  const credential = credentialSchema.safeParse(json.ok ? json.value : undefined).data;
  if (credential === undefined) throw new Error(`${name} printed no credential`);
  return credential.status;
}

/** Runs the plugin at first use, and again when its credential has expired or was refused. */
export function openPlugin(plugin: Plugin, cluster: object): (refused: boolean) => Promise<Credential> {
  let latest: Promise<Credential> | undefined;
  return async (refused) => {
    const asked = (latest ??= run(plugin, cluster));
    const { expirationTimestamp } = await asked;
    const expired = Date.parse(expirationTimestamp ?? '') <= Date.now();
    // Concurrent requests share one new run of the plugin.
    if ((refused || expired) && latest === asked) latest = run(plugin, cluster);
    return latest;
  };
}
