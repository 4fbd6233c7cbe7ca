import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { reportFailure } from '../src/cli/failure.ts';
import { untilInterrupted } from '../src/cli/interrupt.ts';

export const progress = (text: string): void => console.error(`${process.uptime().toFixed(0).padStart(5)}s ${text}`);

/** Sets the exit code. `work` gets a directory for its logs, which is kept if it throws or returns false. */
export async function runScript(name: string, work: (dir: string, signal: AbortSignal) => Promise<boolean>) {
  const dir = await mkdtemp(join(tmpdir(), `reroll-${name}-`));
  let failed = false;
  const code = await untilInterrupted(async (signal) => {
    failed = !(await work(dir, signal));
  }).catch((error: unknown) => {
    failed = true;
    return reportFailure(error);
  });
  if (failed) console.error(`The logs are kept in ${dir}`);
  else await rm(dir, { recursive: true, force: true });
  process.exitCode = code ?? Number(failed);
}
