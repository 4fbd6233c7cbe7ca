import { randomUUID } from 'node:crypto';
import { createInterface } from 'node:readline';
import * as z from 'zod';
import { formatDuration } from '../../model/duration.ts';
import { RUNTIME } from '../package-root.ts';
import { startProgram, type Program } from '../program.ts';
import type { Invocation } from './runtime.js';

export interface PoolOptions {
  name: string;
  bundle: string;
  env: Record<string, string>;
  /** The most workers at once. Further invocations wait their turn. */
  size: number;
  timeout: number;
  /** Megabytes. A worker whose heap outgrows it dies. */
  memory?: number;
  onLine: (line: string, pid: number | undefined) => void;
}

export interface Worker {
  pid: number | undefined;
  busy: boolean;
}

const replySchema = z.object({ result: z.unknown().optional(), error: z.string().optional() });

export type Pool = ReturnType<typeof openPool>;

/** One function's workers. As on Lambda, each serves one invocation at a time, and one that dies is not used again. */
export function openPool({ name, bundle, env, size, timeout, memory, onLine }: PoolOptions) {
  const workers = new Set<Program>();
  const idle: Program[] = [];
  const waiting: (() => void)[] = [];
  let running = 0;
  let stopped = false;

  function replyOf(worker: Program): Promise<unknown> {
    const { child } = worker;
    const { promise, resolve, reject } = Promise.withResolvers<unknown>();
    const onExit = () => void worker.exited.then((how) => reject(new Error(`${name} ended (${how})`)));
    const timer = setTimeout(() => {
      reject(new Error(`${name} timed out after ${formatDuration(timeout)}`));
      void retire(worker);
    }, timeout);
    child.once('exit', onExit).once('message', (message) => {
      const { result, error } = replySchema.safeParse(message).data ?? { error: 'a reply that is none' };
      if (error === undefined) resolve(result);
      else reject(new Error(`${name} failed: ${error}`));
    });
    return promise.finally(() => {
      clearTimeout(timer);
      child.off('exit', onExit);
    });
  }

  async function retire(worker: Program): Promise<void> {
    workers.delete(worker);
    await worker.stop();
  }

  async function startWorker(): Promise<Program> {
    if (stopped) throw new Error(`${name} is stopped`);
    const flags = memory === undefined ? [] : [`--max-old-space-size=${memory}`];
    const worker = startProgram(process.execPath, [...flags, RUNTIME, bundle], { output: 'pipe', env, ipc: true });
    workers.add(worker);
    void worker.exited.then(() => workers.delete(worker));
    for (const input of [worker.child.stdout, worker.child.stderr]) {
      if (input) createInterface({ input }).on('line', (line) => onLine(line, worker.child.pid));
    }
    await replyOf(worker);
    return worker;
  }

  async function run(event: unknown): Promise<unknown> {
    let worker = idle.pop();
    while (worker && !workers.has(worker)) worker = idle.pop();
    worker ??= await startWorker();
    const invocation: Invocation = { requestId: randomUUID(), deadline: Date.now() + timeout, event };
    const reply = replyOf(worker);
    // A send fails only if the worker has died, which the reply reports.
    worker.child.send(invocation, () => undefined);
    try {
      return await reply;
    } finally {
      idle.push(worker);
    }
  }

  return {
    size,
    timeout,
    /** The handler's result. Throws if it throws, dies or runs out of time. */
    async invoke(event: unknown): Promise<unknown> {
      if (running < size) running++;
      else await new Promise<void>((resolve) => waiting.push(resolve));
      try {
        return await run(event);
      } finally {
        const next = waiting.shift();
        if (next) next();
        else running--;
      }
    },
    /** Starts a worker ahead of need, which also proves that the bundle loads. */
    warm: async (): Promise<void> => void idle.push(await startWorker()),
    workers: (): Worker[] => [...workers].map((worker) => ({ pid: worker.child.pid, busy: !idle.includes(worker) })),
    async kill(pid?: number): Promise<void> {
      await Promise.all([...workers].filter(({ child }) => pid === undefined || child.pid === pid).map(retire));
    },
    async stop(): Promise<void> {
      stopped = true;
      await Promise.all([...workers].map(retire));
    },
  };
}
