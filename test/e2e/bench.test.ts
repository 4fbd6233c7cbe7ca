import { rm } from 'node:fs/promises';
import { describe, expect, test } from 'vitest';
import { run } from '../support/run.ts';

const bench = (signal, ...args) => run(process.execPath, ['bench/main.ts', ...args], { signal });
const SMALL = ['--scale=0.005', '--runs=1'];

/** The table's cells, by measure and then by column. */
function cellsOf(markdown) {
  const [head, , ...rows] = markdown
    .split('\n')
    .filter((line) => line.startsWith('|'))
    .map((line) => line.slice(2, -2).split(' | '));
  return rows.map((row) => Object.fromEntries(head.map((name, at) => [name, row[at]])));
}

describe('the benchmark', () => {
  test('prints a table with a peer and the floor, and a change costs at most 7 requests', async ({ signal }) => {
    const peer = `--peer=Tiny=${process.execPath} test/support/tiny-peer.ts`;
    const { code, stdout, stderr } = await bench(signal, ...SMALL, '--rows=fan-out,requests,ingest,cold-start', peer);
    expect(code, stderr).toBe(0);
    const row = (text) => cellsOf(stdout).find(({ Measure }) => Measure.includes(text));
    const aTime = expect.stringMatching(/^[\d.]+ m?s/);

    expect(row('5 Deployments')).toMatchObject({ Reroll: aTime, Floor: aTime, Tiny: aTime });
    expect(row('Requests')).toMatchObject({ Reroll: '7', Tiny: '3', Target: 'at most 7: met' });
    expect(row('400 writes')).toMatchObject({ Reroll: aTime, Floor: aTime, Tiny: '' });
    expect(row('Cold start of `reconcile`')).toMatchObject({ Reroll: aTime, Floor: aTime });
    expect(stdout).toMatch(/Node\.js \d+.*Kubernetes \d+.*\d+ cores/);
  });

  test('names a peer that ends, and prints no figure for it', async ({ signal }) => {
    const failure = await bench(signal, ...SMALL, '--rows=fan-out', '--peer=Gone=false');
    const [, logs] = /The logs are kept in (.*)/.exec(failure.stderr);
    await rm(logs, { recursive: true });
    expect(failure).toMatchObject({ code: 1, stdout: '' });
    expect(failure.stderr).toContain('the peer Gone ended (exit code 1)');
  });

  test.for([
    ['--rows=fanout', 'Expected some of fan-out,'],
    ['--peer=wave', 'Expected NAME=COMMAND'],
    ['--scale=0', 'Expected a number above 0'],
    ['--runs=1.5', 'Expected a whole number'],
  ])('refuses %s', async ([flag, message], { signal }) => {
    expect(await bench(signal, flag)).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  });
});
