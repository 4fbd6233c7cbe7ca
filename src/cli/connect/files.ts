import { mkdir, readFile, rm, rmdir, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import type { Journal } from './journal.ts';

export const defaultFolder = (id: string): string => `reroll-${id}`;

const undefinedIfMissing = (error: unknown) => {
  if (error instanceof Error && 'code' in error && error.code === 'ENOENT') return undefined;
  throw error;
};

async function makeFolder(journal: Journal, folder: string): Promise<void> {
  let first: string | undefined;
  await journal.take({
    what: `use the folder ${folder}`,
    run: async () => (first = await mkdir(resolve(folder), { recursive: true })),
    async undo() {
      for (let made = resolve(folder); first !== undefined && made.startsWith(first); made = dirname(made))
        await rmdir(made);
    },
  });
}

/** Writes files into a folder. The one named `token` is readable only by its owner. */
export async function writeFiles(journal: Journal, folder: string, files: Record<string, string>): Promise<void> {
  await makeFolder(journal, folder);
  for (const [name, text] of Object.entries(files)) {
    const path = join(folder, name);
    const before = await readFile(path, 'utf8').catch(undefinedIfMissing);
    const set = async (value: string | undefined) => {
      // A mode applies only to a new file.
      await rm(path, { force: true });
      if (value !== undefined) await writeFile(path, value, { mode: name === 'token' ? 0o600 : 0o644, flag: 'wx' });
    };
    if (before !== text) await journal.take({ what: `write ${path}`, run: () => set(text), undo: () => set(before) });
  }
}
