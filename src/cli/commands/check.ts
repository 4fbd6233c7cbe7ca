import type { Check } from '../../model/probe.ts';
import { counted } from '../../model/words.ts';
import type { OutputFlags, StackFlags } from '../flags.ts';
import { openAsker } from '../fleet/ask.ts';
import { readEntries } from '../fleet/cluster-status.ts';
import { columns } from '../output/table.ts';
import { green, progress, red, show, yellow, type Line, type Span } from '../output/terminal.ts';
import { openStack } from '../stack.ts';

const COLOURS = { ok: green, warning: yellow, failed: red };

function rowsOf({ name, result, message, fix, command }: Check): Span[][] {
  const row = [COLOURS[result](result), name, message];
  return fix === undefined ? [row] : [row, ['', '', command === undefined ? fix : `${fix}: ${command}`]];
}

function verdict(id: string, checks: Check[]): Line {
  const count = (wanted: Check['result']) => checks.filter(({ result }) => result === wanted).length;
  if (count('failed') > 0) return red(`${id} failed ${counted(count('failed'), 'check')}.`);
  return count('warning') > 0 ? `${id} passed, with ${counted(count('warning'), 'warning')}.` : `${id} passed.`;
}

export async function check(id: string, options: StackFlags & OutputFlags): Promise<void> {
  const stack = await openStack(options);
  // A mistyped id gets the list of clusters, and not the advice to connect it.
  await readEntries(stack, id);
  progress(`Asking the function about ${id}`);
  const checks = (await openAsker(stack)('check', id)).checks.map((one) =>
    one.command === undefined ? one : { ...one, command: `reroll ${one.command} ${stack.flag}` },
  );
  const ok = checks.every(({ result }) => result !== 'failed');
  show(options, { cluster: id, ok, checks }, () => [...columns(checks.flatMap(rowsOf)), '', verdict(id, checks)]);
  if (!ok) process.exitCode = 1;
}
