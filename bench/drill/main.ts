import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { reportFailure } from '../../src/cli/failure.ts';
import { wholeNumber } from '../../src/cli/flags.ts';
import { untilInterrupted } from '../../src/cli/interrupt.ts';
import { CLUSTERS, type Size } from './plan.ts';
import { describe, failuresOf } from './report.ts';
import { runDrill } from './run.ts';

/** The stack keeps a limited number of events and messages, and the checks need them all. */
const MOST = { edits: 5000, workloads: 2000 };

const size = new Command('npm run drill --')
  .description('Edits config in two local clusters while things break, then checks that Reroll kept its promises')
  .option('--seed <number>', 'fixes the edits, and the order in which faults are dealt', wholeNumber(0, 2 ** 32), 1)
  .option('--edits <count>', 'how many edits to make', wholeNumber(1, MOST.edits), 1000)
  .option(
    '--workloads <count>',
    'how many workloads, over both clusters',
    wholeNumber(CLUSTERS.length, MOST.workloads),
    200,
  )
  .parse()
  .opts<Size>();

const dir = await mkdtemp(join(tmpdir(), 'reroll-drill-'));
const progress = (text: string) => console.error(`${process.uptime().toFixed(0).padStart(4)}s ${text}`);
let failed = false;

const code = await untilInterrupted(async (signal) => {
  const report = await runDrill({ ...size, dir, signal, progress });
  progress(`Done with seed ${size.seed}`);
  console.log(describe(report));
  failed = failuresOf(report).length > 0;
}).catch((error: unknown) => {
  failed = true;
  return reportFailure(error);
});

if (failed) console.error(`The logs are kept in ${dir}`);
else await rm(dir, { recursive: true, force: true });
process.exitCode = code ?? Number(failed);
