import { randomUUID } from 'node:crypto';
import { closeSync, openSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buildCli } from '../scripts/build.ts';
import { pathOf } from '../src/cluster/paths.ts';
import { applyObject } from '../src/local/administrator.ts';
import type { ControlPlane } from '../src/local/control-plane.ts';
import { startProgram, type Program } from '../src/local/program.ts';
import { until } from '../src/local/until.ts';
import { SOURCES } from '../src/model/kinds.ts';
import type { SettingsInput } from '../src/model/settings.ts';
import type { Contender } from './contender.ts';
import { openBenchNamespace, type BenchNamespace } from './namespace.ts';
import type { Surroundings } from './peer.ts';
import { isIdle } from './reroll.ts';
import { peakMemoryOf } from './usage.ts';

/** What the package ships. In a checkout, `bin/reroll.js` would run the TypeScript source instead. */
const CLI = join(import.meta.dirname, '../dist/cli/main.js');

/** `reroll run`, as an administrator of the control plane. */
export async function openRerollRun(
  settings: SettingsInput,
  plane: ControlPlane,
  { id, dir, signal, fail }: Surroundings,
): Promise<Contender> {
  const [log, settingsFile] = [join(dir, `${id}.log`), join(dir, `${id}.json`)];
  await Promise.all([buildCli(), writeFile(settingsFile, JSON.stringify(settings))]);
  let running: Program | undefined;

  /** A write to a ConfigMap that nothing reads starts a pass at once, where the requeue would take some seconds. */
  async function endRollouts(ns: BenchNamespace): Promise<void> {
    const allIdle = async () => {
      await ns.catchUp();
      if (ns.deployments().every(isIdle)) return true;
      const unread = {
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name: 'unread' },
        data: { value: randomUUID() },
      };
      await applyObject(plane.api, pathOf(SOURCES.configmap, ns.namespace, 'unread'), unread);
      return false;
    };
    await until(`the records in ${ns.namespace} to be idle`, allIdle, { signal, interval: 250 });
  }

  return {
    name: 'reroll run',
    plane,
    async start() {
      const output = openSync(log, 'w');
      const args = [CLI, 'run', '--kubeconfig', plane.kubeconfig, '--settings', settingsFile];
      const program = (running = startProgram(process.execPath, args, { output, env: { HOME: dir } }));
      closeSync(output);
      void program.exited.then((how) => {
        if (running === program) fail(new Error(`reroll run ended (${how}). Its output is in ${log}`));
      });
      const hasSwept = async () => (await readFile(log, 'utf8')).includes('"message":"swept"');
      await until(`the first sweep of reroll run (its output is in ${log})`, hasSwept, { signal });
    },
    async stop() {
      const program = running;
      running = undefined;
      await program?.stop();
    },
    addNamespace: (namespace, shapes) => openBenchNamespace(plane, namespace, shapes, signal),
    settle: endRollouts,
    peakMemory: () => peakMemoryOf(running?.child.pid),
  };
}
