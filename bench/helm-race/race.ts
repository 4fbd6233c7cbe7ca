// One Helm's upgrades with bad config, in a chart with no checksum. Helm fails one only if Reroll has patched in time.
import { execFile } from 'node:child_process';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import * as z from 'zod';
import { helmPath } from '../../scripts/launcher/tools.js';
import { isRolledOut } from '../../src/local/rollouts.ts';
import { settled } from '../../src/local/settled.ts';
import type { Stack } from '../../src/local/stack.ts';
import { until } from '../../src/local/until.ts';
import { HOUR, SECOND } from '../../src/model/duration.ts';
import { NAMESPACES } from '../../src/model/kinds.ts';
import { createAll } from '../namespace.ts';
import { deployment, KEY } from '../objects.ts';

export interface Race {
  stack: Stack;
  dir: string;
  major: 3 | 4;
  runs: number;
  signal: AbortSignal;
  progress: (text: string) => void;
}

/** A Helm that has seen the bad pod waits this long, so it is also what each catch costs. */
const HELM_TIMEOUT = '10s';
/** Constant, but for the control run. */
const CHECKSUM = { checksum: '{{ if .Values.control }}{{ .Values.value }}{{ end }}' };
const historySchema = z.array(z.object({ status: z.string() }));

async function writeChart(chart: string): Promise<void> {
  const web = deployment({ name: 'web', config: 'app', stamped: false });
  web.spec.template.metadata.labels = { ...web.spec.template.metadata.labels, ...CHECKSUM };
  const files = {
    'Chart.yaml': { apiVersion: 'v2', name: 'web', version: '1.0.0' },
    'templates/app.yaml': {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'app' },
      data: { [KEY]: '{{ .Values.value }}' },
    },
    'templates/web.yaml': { apiVersion: 'apps/v1', kind: 'Deployment', ...web },
  };
  await mkdir(join(chart, 'templates'), { recursive: true });
  for (const [name, content] of Object.entries(files)) await writeFile(join(chart, name), JSON.stringify(content));
}

/** Gives Helm's version and flag, and how many of the upgrades it failed. */
export async function race({ stack, dir, major, runs, signal, progress }: Race) {
  const { api, kubeconfig, nodes } = stack.plane();
  const [program, home] = [await helmPath(major), join(dir, `helm-${major}`)];
  const chart = join(home, 'chart');
  const flag = major === 3 ? '--atomic' : '--rollback-on-failure';
  const folders = { HELM_CACHE_HOME: home, HELM_CONFIG_HOME: home, HELM_DATA_HOME: home, KUBECACHEDIR: home };
  const env = { ...process.env, ...folders, KUBECONFIG: kubeconfig };
  const helm = async (...args: string[]) => (await promisify(execFile)(program, args, { env, signal })).stdout;

  async function isCaught(namespace: string, isControl = false): Promise<boolean> {
    const upgrade = (value: string, ...flags: string[]) =>
      helm(
        'upgrade',
        '--install',
        'web',
        chart,
        '-n',
        namespace,
        '--set',
        `value=${value},control=${isControl}`,
        ...flags,
      );
    await createAll(api, NAMESPACES, undefined, [{ metadata: { name: namespace } }]);
    await upgrade('good');
    await until('the first pod', () => isRolledOut(api, { kind: 'Deployment', namespace, name: 'web' }), { signal });
    await settled(stack, { namespace, horizon: HOUR, signal });
    // That ends with an audit batch, and the upgrade must not always fall at the same point of the next ones.
    await sleep(Math.random() * SECOND, undefined, { signal });

    const error = await upgrade('never-ready', flag, '--timeout', HELM_TIMEOUT).then(
      () => undefined,
      (thrown: unknown) => thrown,
    );
    const [, second] = historySchema.parse(JSON.parse(await helm('history', 'web', '-n', namespace, '-o', 'json')));
    // Helm gave up before it made a revision.
    if (!second) throw error;
    // Either outcome says nothing unless Reroll did roll the bad config out.
    const isBad = () => nodes?.history(namespace).some(({ saw }) => saw['configmap/app']?.[KEY] === 'never-ready');
    await until('a pod with the bad config', isBad, { signal });
    await helm('uninstall', 'web', '-n', namespace);
    return second.status === 'failed';
  }

  await writeChart(chart);
  if (!(await isCaught(`helm-${major}-control`, true)))
    throw new Error(`Helm ${major} did not catch bad config even with a checksum, so a count would mean nothing`);
  let caught = 0;
  for (let run = 1; run <= runs; run++) {
    if (await isCaught(`helm-${major}-${run}`)) caught++;
    progress(`Helm ${major}: ${caught} of ${run} caught`);
  }
  return { version: (await helm('version', '--template', '{{ .Version }}')).trim(), flag, caught };
}
