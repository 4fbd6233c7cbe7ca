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

const rowOf = (markdown, text) => cellsOf(markdown).find(({ Measure }) => Measure.includes(text));
const aTime = expect.stringMatching(/^[\d.]+ m?s/);
const tinyPeer = (name) => `--peer=${name}=${process.execPath} test/support/tiny-peer.ts`;

describe.concurrent('the benchmark', () => {
  test('prints a table with a peer and the floor, and a change costs at most 7 requests', async ({ signal }) => {
    const peer = tinyPeer('Tiny');
    const { code, stdout, stderr } = await bench(signal, ...SMALL, '--rows=fan-out,requests,ingest,cold-start', peer);
    expect(code, stderr).toBe(0);
    const row = (text) => rowOf(stdout, text);

    expect(row('5 Deployments')).toMatchObject({ Reroll: aTime, Floor: aTime, Tiny: aTime });
    expect(row('Requests')).toMatchObject({ Reroll: '7', Tiny: '3', Target: 'at most 7: met' });
    expect(row('400 writes')).toMatchObject({ Reroll: aTime, Floor: aTime, Tiny: '' });
    expect(row('Cold start of `reconcile`')).toMatchObject({ Reroll: aTime, Floor: aTime });
    expect(stdout).toMatch(/Node\.js \d+.*Kubernetes \d+.*\d+ cores/);
  });

  test('measures the watch feed, and judges it against the peer that is named Reloader v2', async ({ signal }) => {
    const name = 'Reloader v2 (a stand-in)';
    const { code, stdout, stderr } = await bench(signal, ...SMALL, '--rows=watch-edit,watch-fleet', tinyPeer(name));
    expect(code, stderr).toBe(0);

    for (const [text, most] of [
      ['`reroll run`', 2],
      ['SQS', 4],
    ]) {
      const Target = expect.stringMatching(`^at most ${most} × Reloader v2: (met|..missed..)$`);
      expect(rowOf(stdout, text)).toMatchObject({ Reroll: aTime, [name]: aTime, Target });
    }
    expect(rowOf(stdout, '6 watches of 1 cluster').Reroll).toMatch(/^[1-9]\d+ MB$/);
    expect(rowOf(stdout, 'CPU time').Reroll).toEqual(aTime);
    expect(rowOf(stdout, 'share of a core').Reroll).toMatch(/^[\d.]+%$/);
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
