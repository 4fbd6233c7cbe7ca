import { unlessAborted } from '../cluster/abort.ts';
import { messageOf } from '../model/parsed.ts';
import { PROBE_VERSION as version, type Answers, type Probe } from '../model/probe.ts';
import type { Context } from '../reconcile/context.ts';
import { countWorkloads } from './counts.ts';
import { runChecks, type ProbeContext } from './checks.ts';
import { readHealth } from './health.ts';

async function readStatus({ cluster: id, ask }: Probe, { fleet, signal }: Context) {
  const entry = await unlessAborted(fleet.registry.get(id), signal, 'read the registry');
  if (!entry?.ok) throw new Error(entry?.error ?? `the registry has no cluster ${id}`);
  const { settings } = entry.value;
  const api = await unlessAborted(fleet.api(entry.value), signal, 'get the credentials');
  const health = await readHealth(api, settings, signal);
  return ask === 'pulse' ? health : { ...health, ...(await countWorkloads(api, settings, signal)) };
}

/** Answers a probe from the CLI, using this function's network and permissions. It changes nothing. */
export async function probe(request: Probe, context: ProbeContext): Promise<Answers[Probe['ask']]> {
  if (request.ask === 'check') return { version, checks: await runChecks(request.cluster, context) };
  return readStatus(request, context).then(
    (status) => ({ version, ok: true, ...status }),
    (error: unknown) => ({ version, ok: false, error: messageOf(error) }),
  );
}
