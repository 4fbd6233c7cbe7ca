import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { withLock } from './lock.js';
import { runInstaller } from './run-program.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
/** The package ships `dist` and no `src`. */
export const IN_CHECKOUT = existsSync(join(ROOT, 'src'));

/** @typedef {Record<string, { version?: string, optional?: boolean }>} Packages */

/** @param {string} file */
function packagesOf(file) {
  /** @type {{ packages: Packages }} */
  const lock = JSON.parse(readFileSync(join(ROOT, file), 'utf8'));
  return lock.packages;
}

/** npm writes its own list of what it installed last of all, so an interrupted install has none. */
function isInstalled() {
  if (!existsSync(join(ROOT, 'node_modules/.package-lock.json'))) return false;
  const installed = packagesOf('node_modules/.package-lock.json');
  return Object.entries(packagesOf('package-lock.json')).every(
    ([path, { version, optional }]) => path === '' || optional || installed[path]?.version === version,
  );
}

/** Runs `npm ci` in a checkout whose packages are missing or differ from the lock file. */
export async function installPackages() {
  if (!IN_CHECKOUT || isInstalled()) return;
  await withLock(join(ROOT, '.reroll/npm.lock'), async () => {
    if (isInstalled()) return;
    console.error('reroll: installing the npm packages (once)');
    const args = [
      'ci',
      '--global=false',
      '--include=dev',
      '--ignore-scripts',
      '--no-audit',
      '--no-fund',
      '--loglevel=error',
    ];
    const code = await runInstaller('npm', args, ROOT);
    if (code !== 0) throw new Error(`npm ci did not finish (exit code ${code})`);
  });
}
