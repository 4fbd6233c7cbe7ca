import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import type { ControlPlane } from '../src/local/control-plane.ts';
import { startProgram, type Program } from '../src/local/program.ts';
import { until } from '../src/local/until.ts';
import { SECOND } from '../src/model/duration.ts';
import type { Contender } from './contender.ts';
import { readersOfOne } from './objects.ts';
import type { Peer } from './plan.ts';
import { openBenchNamespace } from './namespace.ts';
import { peakMemoryOf } from './usage.ts';

export interface Surroundings {
  /** Names its log, and the namespace in which it shows that it is ready. */
  id: string;
  dir: string;
  signal: AbortSignal;
  fail: (error: Error) => void;
}

/** Another program for the same job, run as an administrator of the control plane. */
export async function openPeer(
  { name, command }: Peer,
  plane: ControlPlane,
  { id, dir, signal, fail }: Surroundings,
): Promise<Contender> {
  const log = join(dir, `${id}.log`);
  // Peers have no common readiness signal, so we edit a ConfigMap until the peer reacts.
  const canary = await openBenchNamespace(plane, id, readersOfOne(1), signal);
  const answers = async () => (await canary.time(1, () => canary.edit('shared'), SECOND)).stamped > 0;
  let running: Program | undefined;

  return {
    name,
    plane,
    async start() {
      const output = openSync(log, 'a');
      const env = { KUBECONFIG: plane.kubeconfig, HOME: dir, PATH: process.env.PATH ?? '' };
      const program = (running = startProgram('/bin/sh', ['-c', `exec ${command}`], { output, env }));
      closeSync(output);
      void program.exited.then((how) => {
        if (running === program) fail(new Error(`the peer ${name} ended (${how}). Its output is in ${log}`));
      });
      // Twice, since Wave's first stamp may be for a change from before it started.
      for (let round = 0; round < 2; round++) await until(`the peer ${name} to answer an edit`, answers, { signal });
    },
    async stop() {
      const program = running;
      running = undefined;
      await program?.stop();
    },
    addNamespace: (namespace, shapes) => openBenchNamespace(plane, namespace, shapes, signal),
    settle: (ns) => ns.catchUp(),
    peakMemory: () => peakMemoryOf(running?.child.pid),
  };
}
