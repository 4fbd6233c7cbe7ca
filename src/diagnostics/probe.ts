import { unlessAborted } from '../cluster/abort.ts';
import { messageOf } from '../model/parsed.ts';
import { PROBE_VERSION as version, type Answers, type Probe } from '../model/probe.ts';
import type { Context } from '../reconcile/context.ts';
import { takeCensus } from './census.ts';
import { runChecks } from './checks.ts';
import { readPulse } from './pulse.ts';

async function look({ cluster: id, ask }: Probe, { fleet, signal }: Context) {
  const entry = await unlessAborted(fleet.registry.get(id), signal, 'read the registry');
  if (!entry?.ok) throw new Error(entry?.error ?? `the registry has no cluster ${id}`);
  const { settings } = entry.value;
  const api = await unlessAborted(fleet.api(entry.value), signal, 'get the credentials');
  const pulse = await readPulse(api, settings, signal);
  return ask === 'pulse' ? pulse : { ...pulse, ...(await takeCensus(api, settings, signal)).census };
}

/** Tells the command how a cluster looks from here, with this function's network and rights. It changes nothing. */
export async function probe(request: Probe, context: Context): Promise<Answers[Probe['ask']]> {
  if (request.ask === 'check') return { version, checks: await runChecks(request.cluster, context) };
  return look(request, context).then(
    (seen) => ({ version, ok: true, ...seen }),
    (error: unknown) => ({ version, ok: false, error: messageOf(error) }),
  );
}
