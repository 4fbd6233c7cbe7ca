import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { webhookKubeconfig } from '../install/audit.ts';
import { toYaml } from '../install/manifest.ts';
import { auditFlags } from './control-plane-flags.ts';

export interface AuditSink {
  url: string;
  token: string;
  caFile: string;
  policy: unknown;
}

/** Writes the files that point an API server at ingest. Gives its flags, and a way to change the policy. */
export async function writeAuditFiles(dir: string, { url, token, caFile, policy }: AuditSink) {
  const tokenFile = join(dir, 'audit-token');
  const webhookFile = join(dir, 'audit-webhook.yaml');
  const policyFile = join(dir, 'audit-policy.yaml');
  let written = toYaml(policy);
  await mkdir(dir, { recursive: true, mode: 0o700 });
  await writeFile(tokenFile, token, { mode: 0o600 });
  await writeFile(webhookFile, toYaml(webhookKubeconfig({ url, tokenFile, caFile })));
  await writeFile(policyFile, written);
  return {
    flags: auditFlags(policyFile, webhookFile),
    /** Returns true if the policy changed, in which case the API server must be restarted. */
    async setPolicy(next: unknown): Promise<boolean> {
      if (toYaml(next) === written) return false;
      await writeFile(policyFile, (written = toYaml(next)));
      return true;
    },
  };
}
