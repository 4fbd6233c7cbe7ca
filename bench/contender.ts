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
