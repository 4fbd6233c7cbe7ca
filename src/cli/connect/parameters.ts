import type { ParameterName } from '../../fleet/backend.ts';
import { entrySchema, parseStored, type Entry } from '../../fleet/entry.ts';
import type { Store } from '../../fleet/store.ts';
import { ConcurrentWriteError, type Journal } from './journal.ts';

export async function readEntry(store: Store, id: string): Promise<{ entry: Entry; text: string } | undefined> {
  const text = await store.get(`clusters/${id}`);
  if (text === undefined) return undefined;
  const entry = parseStored(entrySchema, text);
  if (!entry.ok) throw new Error(`registry parameter clusters/${id}: ${entry.error}`);
  return { entry: entry.value, text };
}

/** Changes a parameter from `before`, as read earlier, to `after`. Undefined means that it does not exist. */
export async function changeParameter(
  store: Store,
  journal: Journal,
  name: ParameterName,
  before: string | undefined,
  after: string | undefined,
): Promise<void> {
  if (before === after) return;
  const set = (value: string | undefined) => (value === undefined ? store.delete(name) : store.put(name, value));
  await journal.take({
    what: `${after === undefined ? 'delete' : 'write'} the registry parameter ${name}`,
    async run() {
      // SSM has no conditional update, so this only narrows the time in which a new hold could be overwritten.
      const kept = (await store.get(name)) === before;
      if (kept && (before !== undefined || after === undefined)) return set(after);
      if (kept && after !== undefined && (await store.create(name, after))) return undefined;
      throw new ConcurrentWriteError('somebody else has just changed it');
    },
    undo: async () => (await store.get(name)) === after && set(before),
  });
}
