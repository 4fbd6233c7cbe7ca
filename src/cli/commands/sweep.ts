import { setTimeout as sleep } from 'node:timers/promises';
import { formatDuration, parseDuration, SECOND } from '../../model/duration.ts';
import { sweepNotice } from '../../model/notice.ts';
import { cannot } from '../../model/parsed.ts';
import { counted } from '../../model/words.ts';
import type { StackFlags } from '../flags.ts';
import { openAsker } from '../fleet/ask.ts';
import { progress, say } from '../output/terminal.ts';
import { findCluster, openStack } from '../stack.ts';
import { UsageError } from '../usage-error.ts';

export interface SweepOptions extends StackFlags {
  timeout: string;
}

/** Queues a sweep as the schedule does, and waits for it to update the cluster's heartbeat. */
export async function sweep(id: string, options: SweepOptions): Promise<void> {
  const timeout = parseDuration(options.timeout);
  if (!timeout.ok) throw new UsageError(`--timeout: ${timeout.error}`);
  if (timeout.value <= 0) throw new UsageError('--timeout: expected a positive duration');
  const stack = await openStack(options);
  await findCluster(stack, id);
  const ask = openAsker(stack);
  // Not thrown: `reportFailure` would advise checking this machine's network, but it is the function that failed.
  const giveUp = (reason: string) => {
    say(`reroll: ${reason}. Run: reroll check ${id} ${stack.flag}`);
    process.exitCode = 1;
  };

  progress(`Sweeping ${id}`);
  const before = await ask('pulse', id);
  if (!before.ok) return giveUp(`cannot sweep ${id}: ${before.error}`);
  await stack.queue.send([{ notice: sweepNotice(id, new Date()) }]).catch(cannot('send to the queue'));
  for (const end = Date.now() + timeout.value; Date.now() < end;) {
    await sleep(SECOND);
    const now = await ask('pulse', id);
    if (now.ok && now.sweep && now.sweep.at !== before.sweep?.at) {
      return say(`Swept ${id}: ${counted(now.sweep.managed, 'managed workload')}. Any that are stale restart next.`);
    }
  }
  return giveUp(
    `${id} was not swept within ${formatDuration(timeout.value)}: the queue is behind, or the sweep failed`,
  );
}
