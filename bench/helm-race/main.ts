import { mkdtemp, rm } from 'node:fs/promises';
import { loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { reportFailure } from '../../src/cli/failure.ts';
import { wholeNumber } from '../../src/cli/flags.ts';
import { untilInterrupted } from '../../src/cli/interrupt.ts';
import { openBenchCluster } from '../cluster.ts';
import { setting } from '../report.ts';
import { race } from './race.ts';

const { runs } = new Command('npm run bench:helm --')
  .description("Counts how often Helm's own rollback catches bad config when Reroll has no quiet period")
  .option('--runs <count>', 'how many upgrades to make with each Helm', wholeNumber(1, 1000), 20)
  .parse()
  .opts<{ runs: number }>();

const dir = await mkdtemp(join(tmpdir(), 'reroll-bench-'));
const progress = (text: string) => console.error(`${process.uptime().toFixed(0).padStart(4)}s ${text}`);
let failed = false;

const code = await untilInterrupted(async (signal) => {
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
}).catch((error: unknown) => {
  failed = true;
  return reportFailure(error);
});

if (failed) console.error(`The logs are kept in ${dir}`);
else await rm(dir, { recursive: true, force: true });
process.exitCode = code ?? Number(failed);
