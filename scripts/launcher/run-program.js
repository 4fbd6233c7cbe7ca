import { spawn } from 'node:child_process';
import { constants } from 'node:os';

/** @type {NodeJS.Signals[]} */
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];

/**
 * Runs a program to its end, passes signals on to it, and gives its exit code as a shell would.
 * @param {string} program
 * @param {string[]} args
 * @param {import('node:child_process').SpawnOptions} [options]
 * @returns {Promise<number>}
 */
export function runProgram(program, args, options) {
  const child = spawn(program, args, { stdio: 'inherit', ...options });
  const pass = (/** @type {NodeJS.Signals} */ signal) => void child.kill(signal);
  for (const signal of SIGNALS) process.on(signal, pass);
  return new Promise((resolve, reject) => {
    child.on('error', reject);
    child.on('exit', (code, signal) => resolve(signal ? 128 + constants.signals[signal] : (code ?? 1)));
  }).finally(() => {
    for (const signal of SIGNALS) process.off(signal, pass);
  });
}

/**
 * Runs an installer with its output on stderr, and shows that it is still at work.
 * @param {string} program
 * @param {string[]} args
 * @param {string} [cwd]
 */
export function runInstaller(program, args, cwd) {
  const started = Date.now();
  const report = () => console.error(`reroll: still fetching (${Math.round((Date.now() - started) / 1000)}s)`);
  const progress = setInterval(report, 5000);
  return runProgram(program, args, { cwd, stdio: ['ignore', 2, 2] }).finally(() => clearInterval(progress));
}

/** A launcher that gets SIGKILL cannot forward it, so its child has to detect that the parent has gone. */
export function stopWithParent() {
  const parent = process.ppid;
  const timer = setInterval(() => {
    if (process.ppid === parent) return;
    clearInterval(timer);
    process.kill(process.pid, 'SIGTERM');
  }, 250).unref();
}

/** @param {unknown} error */
export function reportFailure(error) {
  console.error(`reroll: ${error instanceof Error ? error.message : String(error)}`);
  process.exitCode = 1;
}
