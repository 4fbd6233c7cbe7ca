import type { OutputFlags, StackFlags } from '../flags.ts';
import { readStatuses } from '../fleet/cluster-status.ts';
import { backlogTable, fleetTable, paragraphs, problemLines } from '../fleet/tables.ts';
import { say, show } from '../output/terminal.ts';
import { openStack } from '../stack.ts';

export async function status(id: string | undefined, options: StackFlags & OutputFlags): Promise<void> {
  const stack = await openStack(options);
  const clusters = await readStatuses(stack, id);
  show(options, { clusters }, () =>
    clusters.length === 0 ? [] : paragraphs(fleetTable(clusters), id === undefined ? [] : backlogTable(clusters)),
  );
  if (clusters.length === 0) say(`The fleet has no cluster yet. Add one: reroll connect ID ${stack.flag}`);
  if (clusters.some((one) => one.ok && one.needAction === null)) {
    say('The stack is of an earlier release, which does not count rolling, stale or refused workloads.');
  }
  const unread = problemLines(clusters, stack.flag);
  say(...unread);
  if (unread.length > 0) process.exitCode = 1;
}
