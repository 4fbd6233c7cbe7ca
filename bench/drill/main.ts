import { Command, Option } from 'commander';
import { wholeNumber } from '../../src/cli/flags.ts';
import { progress, runScript } from '../script.ts';
import { FEEDS } from './feed.ts';
import { CLUSTERS, type Size } from './plan.ts';
import { describe, failuresOf } from './report.ts';
import { runDrill, type Options } from './run.ts';

/** The stack keeps a limited number of events and messages, and the checks need them all. */
const MOST = { edits: 5000, workloads: 2000 };

const options = new Command('npm run drill --')
  .description('Edits config in two local clusters while things break, then checks that Reroll kept its promises')
  .addOption(new Option('--feed <name>', 'how Reroll hears of the edits').choices(FEEDS).default('audit'))
  .option('--seed <number>', 'fixes the edits, and the order in which faults are dealt', wholeNumber(0, 2 ** 32), 1)
  .option('--edits <count>', 'how many edits to make', wholeNumber(1, MOST.edits), 1000)
  .option(
    '--workloads <count>',
    'how many workloads, over both clusters',
    wholeNumber(CLUSTERS.length, MOST.workloads),
    200,
  )
  .parse()
  .opts<Size & Pick<Options, 'feed'>>();

await runScript('drill', async (dir, signal) => {
  const report = await runDrill({ ...options, dir, signal, progress });
  progress(`Done with seed ${options.seed}`);
  console.log(describe(report));
  return failuresOf(report).length === 0;
});
