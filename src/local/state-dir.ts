import { mkdir, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { tryLock } from '../../scripts/launcher/lock.js';
import { stackFilePath } from './stack-file.ts';

/** Locks `dir` for one stack. Everything but `stack.json` goes into one subfolder, the only one that we ever clear. */
export async function claimDir(dir: string) {
  const state = join(dir, 'reroll-state');
  await mkdir(state, { recursive: true, mode: 0o700 });
  const unlock = tryLock(join(state, 'lock'));
  if (unlock === undefined)
    throw new Error(`a local stack is running in ${dir} already: stop it, or give another --dir`);

  await rm(stackFilePath(dir), { force: true });
  for (const name of await readdir(state)) {
    if (!name.startsWith('lock')) await rm(join(state, name), { recursive: true, force: true });
  }
  return { state, release: unlock };
}
