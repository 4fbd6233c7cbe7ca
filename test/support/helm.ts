// The real Helm, of either major version, on a chart that a test makes of plain objects.
import { execFile } from 'node:child_process';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { helmPath } from '../../scripts/launcher/tools.js';
import { helmEnv } from './admin.ts';
import { outputOf } from './run.ts';

export const hook = (events, weight = 0) => ({ 'helm.sh/hook': events, 'helm.sh/hook-weight': String(weight) });

/** The release `web` in the namespace. `signal` ends a Helm that is still running. */
export async function openRelease(ns, major, signal) {
  const program = await helmPath(major);
  const chart = join(ns.stack.dir, `chart-${ns.name}`);
  const env = { ...helmEnv(ns.kubeconfig), KUBECONFIG: ns.kubeconfig };
  const helm = (...args) => outputOf(program, [...args, '-n', ns.name], { env, signal });

  async function writeChart(objects) {
    await mkdir(join(chart, 'templates'), { recursive: true });
    await writeFile(join(chart, 'Chart.yaml'), stringify({ apiVersion: 'v2', name: 'web', version: '1.0.0' }));
    await writeFile(join(chart, 'templates/all.yaml'), objects.map((object) => stringify(object)).join('---\n'));
  }

  /** Gives the running Helm, and a promise of how it ends. */
  async function startUpgrade(objects, ...flags) {
    await writeChart(objects);
    const { promise: ended, resolve } = Promise.withResolvers();
    const args = ['upgrade', '--install', 'web', chart, '-n', ns.name, ...flags];
    const options = { env: { ...process.env, ...env }, signal, killSignal: 'SIGKILL' };
    const child = execFile(program, args, options, (error, _, stderr) => resolve({ ok: !error, stderr }));
    return { child, ended };
  }

  return {
    program,
    chart,
    env,
    writeChart,
    startUpgrade,
    upgrade: async (objects, ...flags) => (await startUpgrade(objects, ...flags)).ended,
    atomic: major === 3 ? '--atomic' : '--rollback-on-failure',
    /** Of each revision, oldest first. */
    statuses: async () => JSON.parse(await helm('history', 'web', '-o', 'json')).map(({ status }) => status),
  };
}
