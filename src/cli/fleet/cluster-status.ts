import pMap from 'p-map';
import { isHeld } from '../../fleet/hold.ts';
import { parseCluster } from '../../fleet/registry.ts';
import { progress } from '../output/terminal.ts';
import { unknownCluster, type Stack } from '../stack.ts';
import { FunctionError, openAsker } from './ask.ts';
import { summaryOf, type Summary } from './summary.ts';

/** Each probe occupies one instance of reconcile, which counts against the account's Lambda concurrency. */
const CLUSTERS_AT_ONCE = 10;

/** `inside` is the annotation or label on `reroll-system`. */
export type Hold = 'fleet' | 'cluster' | 'inside';

type Probed = ({ ok: true } & Summary) | { ok: false; error: string };

/** One cluster's status: what the registry says, plus what the function reports. */
export type ClusterStatus = { id: string; holds: Hold[]; dryRun: boolean } & Probed;

/** The registry entry of cluster `id`, or without an id those of all clusters, sorted by id. */
export async function readEntries(stack: Stack, id: string | undefined): Promise<[id: string, text: string][]> {
  if (id === undefined) return [...(await stack.store.list('clusters'))].sort(([a], [b]) => (a < b ? -1 : 1));
  const text = await stack.store.get(`clusters/${id}`);
  if (text === undefined) throw await unknownCluster(stack, id);
  return [[id, text]];
}

export async function readStatuses(stack: Stack, only: string | undefined): Promise<ClusterStatus[]> {
  const [entries, defaults] = await Promise.all([readEntries(stack, only), stack.store.get('defaults')]);
  const ask = openAsker(stack);
  let done = 0;

  async function statusOf([id, text]: [string, string]): Promise<ClusterStatus> {
    const cluster = parseCluster(stack.store.kind, id, text, defaults);
    const holds: Hold[] = [];
    if (isHeld(defaults)) holds.push('fleet');
    if (isHeld(text)) holds.push('cluster');
    const known = { id, holds, dryRun: cluster.ok && cluster.value.settings.dryRun };
    if (!cluster.ok) return { ...known, ok: false, error: cluster.error };

    progress(`Asking the function: ${done} of ${entries.length} clusters done`);
    const answer = await ask('status', id).catch((error: unknown) => {
      if (error instanceof FunctionError) return { ok: false as const, error: error.message };
      throw error;
    });
    progress(`Asking the function: ${++done} of ${entries.length} clusters done`);
    if (!answer.ok) return { ...known, ok: false, error: answer.error };
    return { ...known, holds: answer.heldInside ? [...holds, 'inside'] : holds, ok: true, ...summaryOf(answer) };
  }

  return pMap(entries, statusOf, { concurrency: CLUSTERS_AT_ONCE });
}
