import { inject } from 'vitest';
import { settled } from '../../src/local/settled.ts';
import { describeStack } from './describe-stack.ts';
import { onFeed } from './feed.ts';
import { scratchFolder } from './scratch.ts';

async function call(path, ...args) {
  const body = JSON.stringify({ path, args });
  const { result, error } = await (await fetch(inject('sharedStack'), { method: 'POST', body })).json();
  if (error) throw new Error(error);
  return result;
}

const remote = (part) =>
  new Proxy(
    {},
    {
      get:
        (_, name) =>
        (...args) =>
          call([part, name], ...args),
    },
  );

let shared;

/** The stack of all e2e files, with the controls of `Stack`. Each is async here, and takes and gives plain data. */
export function sharedStack() {
  return (shared ??= call(['describe']).then((description) => ({
    ...description,
    // It polls, which costs far less in the stack's own process.
    settled: (options) => call(['settled'], options),
    flush: (scope) => call(['flush'], scope),
    ...Object.fromEntries(
      ['queue', 'delivery', 'functions', 'audit', 'watch', 'nodes', 'fleet', 'store'].map((part) => [
        part,
        remote(part),
      ]),
    ),
  })));
}

/** A stack for one test or file, with the options of `startStack`. The caller stops it. */
export async function startOwnStack(options = {}) {
  const { startStack } = await import('../../src/local/stack.ts');
  const { path: dir, remove } = await scratchFolder();
  const stack = await startStack(
    onFeed(inject('feed'), {
      dir,
      ...options,
      settings: { sweepEvery: '8760h', ...options.settings },
      delivery: { longestBackoff: 3, ...options.delivery },
    }),
  );
  return {
    ...stack,
    ...describeStack(stack),
    settled: (options) => settled(stack, options),
    async stop() {
      await stack.stop();
      await remove();
    },
  };
}
