import { createHash } from 'node:crypto';
import { accessSync, constants, existsSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { withLock } from './lock.js';
import { runInstaller } from './run-program.js';

/** @typedef {{ name: string, packages: string[], missing: string }} ToolSet */

const DONE = '.reroll-installed';

/**
 * Every program of that name in `first` and on PATH, in that order.
 * @param {string} name
 * @param {string} [first]
 */
export function findPrograms(name, first) {
  const folders = [first ?? '', ...(process.env.PATH ?? '').split(delimiter)].filter(Boolean);
  return folders
    .map((folder) => resolve(folder, name))
    .filter((path) => {
      try {
        accessSync(path, constants.X_OK);
        return statSync(path).isFile();
      } catch {
        return false;
      }
    });
}

/**
 * Named for its pins, so that a change of version never touches an install that is in use.
 * @param {ToolSet} set
 */
function prefixOf({ name, packages }) {
  const cache = process.env.REROLL_CACHE || join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'reroll');
  const pins = createHash('sha256').update([process.arch, ...packages].join(' '));
  return resolve(cache, `${name}-${pins.digest('hex').slice(0, 8)}`);
}

/** @param {ToolSet} set */
async function install(set) {
  const prefix = prefixOf(set);
  if (existsSync(join(prefix, DONE))) return join(prefix, 'bin');
  // A shell that has activated one of these knows it only as a function, and names the program in a variable.
  const [installer] = [
    ...['micromamba', 'mamba', 'conda'].flatMap((name) => findPrograms(name)),
    ...[process.env.MAMBA_EXE ?? '', process.env.CONDA_EXE ?? ''].filter(existsSync),
  ];
  if (installer === undefined) {
    throw new Error(
      `${set.missing} Install micromamba (or mamba or conda) and run this again: it will fetch ${set.packages.join(', ')}.`,
    );
  }
  await withLock(`${prefix}.lock`, async () => {
    if (existsSync(join(prefix, DONE))) return;
    console.error(`reroll: fetching ${set.packages.join(', ')} from conda-forge into ${prefix} (once)`);
    // A conda install cannot be moved, so it is made in place, and a marker file says that it is complete.
    rmSync(prefix, { recursive: true, force: true });
    const args = ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
    const code = await runInstaller(installer, [...args, ...set.packages]);
    if (code !== 0) throw new Error(`${installer} did not finish (exit code ${code}). Run this again to start over.`);
    writeFileSync(join(prefix, DONE), '');
  });
  return join(prefix, 'bin');
}

/** @type {Map<string, Promise<string>>} */
const installs = new Map();

/**
 * The folder with the set's programs, fetched into the user's cache if it is not there yet.
 * @param {ToolSet} set
 */
export function fetchSet(set) {
  const folder = installs.get(set.name) ?? install(set);
  installs.set(set.name, folder);
  return folder;
}
