import { spawn, type ChildProcess } from 'node:child_process';
import { Writable } from 'node:stream';

export interface Program {
  child: ChildProcess;
  /** Resolves with a description of how it exited. */
  exited: Promise<string>;
  /** Kills it, since nothing here has state worth a graceful end, and waits until it is gone. */
  stop: () => Promise<void>;
}

export interface ProgramOptions {
  /** A file descriptor, or pipes. */
  output: number | 'pipe';
  env?: Record<string, string>;
  ipc?: true;
}

/**
 * The shell becomes the program, after leaving a watcher on a pipe from us. However we end, the pipe closes, and the
 * watcher kills the program. A line on the pipe tells it that the program has gone already.
 */
const TETHER = '(read -r _ <&3 || kill -KILL $$) >/dev/null 2>&1 & exec "$@" 3<&-';

/** Starts a program that cannot outlive this process. It has its own process group, so Ctrl-C reaches only us. */
export function startProgram(
  path: string,
  args: readonly string[],
  { output, env = {}, ipc }: ProgramOptions,
): Program {
  const child = spawn('/bin/sh', ['-c', TETHER, 'reroll-tether', path, ...args], {
    stdio: ['ignore', output, output, 'pipe', ipc ? 'ipc' : 'ignore'],
    detached: true,
    env,
  });
  const tether = child.stdio[3];
  tether?.on('error', () => undefined);
  const exited = new Promise<string>((resolve) => {
    child.on('error', (error) => resolve(error.message));
    child.on('exit', (code, signal) => {
      if (tether instanceof Writable) tether.end('\n');
      resolve(signal ?? `exit code ${code}`);
    });
  });
  return {
    child,
    exited,
    async stop() {
      child.kill('SIGKILL');
      await exited;
    },
  };
}
