import { randomUUID } from 'node:crypto';
import { link, mkdir, readdir, readFile, rename, rm, stat, unlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { isObjectName } from '../model/names.ts';
import type { Backend } from './backend.ts';

/** Gives `fallback` for that one error code. */
const unless =
  <T>(code: string, fallback: T) =>
  (error: unknown): T => {
    if (error instanceof Error && 'code' in error && error.code === code) return fallback;
    throw error;
  };

/** A file for each parameter, readable by its owner alone. */
export function openDirectory(root: string): Backend {
  async function read(path: string): Promise<string | undefined> {
    const text = await readFile(join(root, path), 'utf8').catch(unless('ENOENT', undefined));
    // A missing directory must not be mistaken for an empty registry, or every notice would be dead-lettered.
    if (text === undefined) await stat(root);
    return text;
  }

  /** Readers see the old file or the new one, never a part. */
  async function write(name: string, value: string, publish: typeof rename): Promise<void> {
    const path = join(root, name);
    const draft = join(dirname(path), `.${randomUUID()}`);
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    try {
      await writeFile(draft, value, { mode: 0o600 });
      await publish(draft, path);
    } finally {
      await rm(draft, { force: true });
    }
  }

  return {
    get: read,
    async list(folder) {
      await stat(root);
      const files = await readdir(join(root, folder), { withFileTypes: true }).catch(unless('ENOENT', []));
      const values = new Map<string, string>();
      for (const file of files) {
        const value = isObjectName(file.name) && !file.isDirectory() ? await read(join(folder, file.name)) : undefined;
        if (value !== undefined) values.set(file.name, value);
      }
      return values;
    },
    put: (name, value) => write(name, value, rename),
    create: (name, value) => write(name, value, link).then(() => true, unless('EEXIST', false)),
    delete: (name) => unlink(join(root, name)).then(() => true, unless('ENOENT', false)),
  };
}
