import { readFile } from 'node:fs/promises';
import type { ControlPlane } from '../src/local/control-plane.ts';
import type { Shape } from './objects.ts';
import type { BenchNamespace } from './namespace.ts';

/**
 * One tool under test (Reroll, or a peer such as Reloader), with the control plane that it serves. It begins stopped.
 */
export interface Contender {
  name: string;
  plane: ControlPlane;
  /** Resolves once it reacts to edits. */
  start: () => Promise<void>;
  /** It misses all that happens until the next start, and loses what it had in memory. */
  stop: () => Promise<void>;
  addNamespace: (namespace: string, shapes: readonly Shape[]) => Promise<BenchNamespace>;
  /** Completes the namespace's rollouts, and waits until the tool has nothing left to do about them. */
  settle: (ns: BenchNamespace) => Promise<void>;
  /** The peak resident memory of its process, in MB. */
  peakMemory: () => Promise<number>;
}

export async function peakMemoryOf(pid: number | undefined): Promise<number> {
  if (process.platform !== 'linux') throw new Error('memory is read from /proc, which only Linux has');
  const kilobytes = /^VmHWM:\s*(\d+) kB/m.exec(await readFile(`/proc/${pid}/status`, 'utf8'))?.[1];
  if (kilobytes === undefined) throw new Error(`the process ${pid} has ended`);
  return Number(kilobytes) / 1024;
}
