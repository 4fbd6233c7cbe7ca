import { hash } from 'node:crypto';
import { UsageError } from '../usage-error.ts';

/** Each context's name, by the cluster id that notices carry for it. */
export type ContextNames = ReadonlyMap<string, string>;

const MAX_ID = 63;
const HASH_LENGTH = 8;

const trimmed = (text: string) => text.replace(/^-|-$/g, '');

/** As close to the name as an id can be, since notifications show it. The end of a long name says the most. */
export function clusterIdOf(context: string): string {
  const id = trimmed(context.toLowerCase().replace(/[^a-z0-9]+/g, '-'));
  if (id !== '' && id.length <= MAX_ID) return id;
  return trimmed(`${id.slice(HASH_LENGTH + 1 - MAX_ID)}-${hash('sha256', context).slice(0, HASH_LENGTH)}`);
}

export function nameClusters(contexts: readonly string[]): ContextNames {
  const names = new Map<string, string>();
  for (const context of contexts) {
    const id = clusterIdOf(context);
    const other = names.get(id) ?? context;
    if (other !== context) {
      throw new UsageError(
        `the contexts ${JSON.stringify(other)} and ${JSON.stringify(context)} would both have the cluster id ${id}: rename one with "kubectl config rename-context"`,
      );
    }
    names.set(id, context);
  }
  return names;
}
