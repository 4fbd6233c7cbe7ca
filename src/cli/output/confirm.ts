import { createInterface } from 'node:readline/promises';
import type { YesFlag } from '../flags.ts';
import { UsageError } from '../usage-error.ts';
import { safe, say } from './terminal.ts';

/** Returns only if the user agrees to `action`, which is in the imperative: "delete 3 messages". */
export async function confirm({ yes }: YesFlag, action: string): Promise<void> {
  if (yes) return;
  if (!process.stdin.isTTY) throw new UsageError(`there is no terminal to ask on: add --yes to ${action}`);
  say();
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  const ended = new Promise<string>((resolve) => prompt.once('close', () => resolve('')));
  const question = `${action.charAt(0).toUpperCase()}${action.slice(1)}? [y/N] `;
  // Ctrl-C and Ctrl-D are a no.
  const answer = await Promise.race([prompt.question(safe(question)).catch(() => ''), ended]);
  prompt.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new Error('not confirmed, so nothing was changed');
}
