import { mkdtemp, readdir, rm, rmdir } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { styleText } from 'node:util';
import { tellStory, type Narrator } from '../../local/demo/story.ts';
import { startStack } from '../../local/stack.ts';
import { messageOf } from '../../model/parsed.ts';
import { untilInterrupted } from '../interrupt.ts';

const narrator: Narrator = {
  step: (text) => console.log(`\n${styleText('bold', text)}`),
  outcome: (text) => console.log(`  ${styleText('green', '✓')} ${text}`),
};

async function runDemo(dir: string, signal: AbortSignal): Promise<void> {
  console.log('Starting etcd, kube-apiserver, kube-controller-manager, an SQS server and the functions, on loopback');
  const stack = await startStack({ dir, signal });
  try {
    await tellStory(stack, narrator, AbortSignal.any([signal, stack.broken]));
  } finally {
    await stack.stop();
  }
  console.log(
    '\nEvery outcome was as it should be. For a stack to try things on, run "reroll local" ("npm start" in a checkout).',
  );
}

export async function demo(): Promise<void> {
  const dir = await mkdtemp(join(tmpdir(), 'reroll-demo-'));
  process.exitCode = await untilInterrupted((signal) => runDemo(dir, signal)).catch(async (cause: unknown) => {
    // If no logs were written, do not point the user at them.
    if ((await readdir(dir)).length === 0) {
      await rmdir(dir);
      throw cause;
    }
    throw new Error(`${messageOf(cause)}\nThe logs are kept in ${dir}`, { cause });
  });
  await rm(dir, { recursive: true, force: true });
}
