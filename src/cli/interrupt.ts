import { constants } from 'node:os';

/** Runs `work` with a signal that aborts on SIGINT, SIGTERM or SIGHUP. Returns the shell's exit code if one came. */
export async function untilInterrupted(work: (signal: AbortSignal) => Promise<void>): Promise<number | undefined> {
  const interrupt = new AbortController();
  let code: number | undefined;
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    // Not `once`: a terminal and the launcher both send Ctrl-C, and the second must not cut the clean-up short.
    process.on(name, () => {
      code ??= 128 + constants.signals[name];
      interrupt.abort();
    });
  }
  try {
    await work(interrupt.signal);
  } catch (error) {
    if (code === undefined) throw error;
  }
  return code;
}
