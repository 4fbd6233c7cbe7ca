// Installs from the registry that npm is set up for, by way of its cache.
import { execFileSync } from 'node:child_process';
import { cp, mkdir, readdir, symlink, writeFile } from 'node:fs/promises';
import { basename, delimiter, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { findPrograms } from '../../scripts/launcher/conda.js';
import { startBareCluster } from '../support/bare-cluster.ts';
import { configMap, deployment } from '../support/objects.ts';
import { observe } from '../support/observe.ts';
import { outputOf, ROOT, run } from '../support/run.ts';
import { startRun } from '../support/running.ts';
import { scratchFolder } from '../support/scratch.ts';

const UNTRACKED = ['.git', '.reroll', '.serverless', 'dist', 'node_modules'];
const INSTALL = ['install', '--prefer-offline', '--no-audit', '--no-fund'];

const majorOf = (node) => Number(execFileSync(node, ['-p', 'parseInt(process.versions.node)']));
/** The oldest Node on this machine that the package allows: 20, where the tests were started from that. */
const [NODE] = findPrograms('node')
  .filter((node) => majorOf(node) >= 20)
  .sort((a, b) => majorOf(a) - majorOf(b));
const env = { PATH: [dirname(NODE), process.env.PATH].join(delimiter), REROLL_LAUNCHER: '' };

const output = (cwd, program, ...args) => outputOf(program, args, { cwd, env });

let folder;
let clone;

beforeAll(async () => {
  folder = await scratchFolder();
  clone = join(folder.path, 'clone');
  await cp(ROOT, clone, { recursive: true, filter: (path) => !UNTRACKED.includes(basename(path)) });
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
  for (const args of [['init'], ['add', '.'], [...author, 'commit', '-m', 'All']]) await output(clone, 'git', ...args);
});
afterAll(() => folder?.remove());

async function expectItToWork(bin) {
  expect(await output(folder.path, bin, '--version')).toBe(`${manifest.version}\n`);
  expect(await output(folder.path, bin, 'demo')).toContain('Every outcome was as it should be');
  // The Kubernetes client is loaded by the commands that need it.
  const { stderr } = await run(bin, ['plan', '--kubeconfig', '/dev/null'], { cwd: folder.path, env });
  expect(stderr).toMatch(/^reroll: the kubeconfig has no current context/);
}

async function expectRunToRoll(cli, onTestFinished) {
  const cluster = await startBareCluster();
  onTestFinished(() => cluster.stop());
  const admin = cluster.admin();
  const seen = observe(admin, 'default');
  const source = configMap('app', { colour: 'red' });
  const web = deployment('web', { reads: [source] });
  await admin.apply(source, web);
  await seen.current(web);

  const running = startRun(['--listen', '0'], { cli, cwd: folder.path, env: { ...env, KUBECONFIG: admin.kubeconfig } });
  onTestFinished(() => running.stop('SIGKILL'));
  await running.until('the record', () => seen.record(web));
  await admin.edit(source, { colour: 'blue' });
  await seen.current(web);
  expect(await seen.rollouts(web)).toBe(1);
  expect(await running.stop()).toMatchObject({ code: 0 });
}

describe.concurrent(`the package, from Node ${majorOf(NODE)}`, { timeout: 900_000 }, () => {
  test('runs the demo, and run rolls a workload, when it is installed from npm pack', async ({ onTestFinished }) => {
    await symlink(join(ROOT, 'node_modules'), join(clone, 'node_modules'));
    await output(clone, 'npm', 'pack', '--pack-destination', folder.path);
    const prefix = join(folder.path, 'a prefix');
    await output(
      folder.path,
      'npm',
      ...INSTALL,
      '-g',
      '--prefix',
      prefix,
      `./${manifest.name}-${manifest.version}.tgz`,
    );

    expect(await readdir(join(prefix, 'lib/node_modules', manifest.name))).not.toContain('src');
    await expectItToWork(join(prefix, 'bin/reroll'));
    await expectRunToRoll(join(prefix, 'bin/reroll'), onTestFinished);
  });

  test('runs the demo when it is installed from Git', async () => {
    const project = join(folder.path, 'project');
    await mkdir(project);
    await writeFile(join(project, 'package.json'), '{}');
    await output(project, 'npm', ...INSTALL, `git+${pathToFileURL(clone).href}`);

    await expectItToWork(join(project, 'node_modules/.bin/reroll'));
  });
});
