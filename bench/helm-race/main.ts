import { loadavg } from 'node:os';
import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { wholeNumber } from '../../src/cli/flags.ts';
import { openBenchCluster } from '../cluster.ts';
import { setting } from '../report.ts';
import { progress, runScript } from '../script.ts';
import { race } from './race.ts';

const { runs } = new Command('npm run bench:helm --')
  .description("Counts how often Helm's own rollback catches bad config when Reroll has no quiet period")
  .option('--runs <count>', 'how many upgrades to make with each Helm', wholeNumber(1, 1000), 20)
  .parse()
  .opts<{ runs: number }>();

await runScript('bench', async (dir, signal) => {
  await using cluster = await openBenchCluster({ dir, peers: [], signal }, { workloads: true });
  await cluster.reroll.start();
  const lines = ['| Helm | Upgrade with | Bad config caught |', '| --- | --- | --- |'];
  for (const major of [3, 4] as const) {
    const { stack } = cluster.reroll;
    const { version, flag, caught } = await race({ stack, dir, major, runs, signal: cluster.signal, progress });
    lines.push(`| ${version} | \`${flag}\` | ${caught} of ${runs} |`);
  }
  const load = `The load average over the last 5 minutes was ${loadavg()[1]?.toFixed(1)}.`;
  console.log(`${lines.join('\n')}\n\n${await setting(manifest.version)} ${load}`);
  return true;
});
