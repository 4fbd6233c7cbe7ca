import { inject, test as base } from 'vitest';
import { createNamespaces } from './namespace.ts';
import { sharedStack, startOwnStack } from './stack.ts';

export { until } from '../../src/local/until.ts';

/** The feed of this run's stacks: `audit` or `watch`. */
export const FEED = inject('feed');

/** vitest's `test`, with fixtures that clean up after themselves and explain a failure. See test/README.md. */
export const test = base.extend({
  // vitest reads a fixture's needs from this pattern, even when it has none.
  // oxlint-disable-next-line no-empty-pattern
  stack: async ({}, use) => use(await sharedStack()),

  // oxlint-disable-next-line no-empty-pattern
  ownStack: async ({}, use) => {
    const stacks = [];
    await use(async (options) => {
      const stack = await startOwnStack(options);
      stacks.push(stack);
      return stack;
    });
    await Promise.all(stacks.map((stack) => stack.stop()));
  },

  // It names `ownStack` so as to end before that does, while there is still something to report.
  // oxlint-disable-next-line no-unused-vars
  namespaces: async ({ task, ownStack }, use) => {
    const made = [];
    await use(async (count, { stack, ...options } = {}) => {
      const spaces = await createNamespaces(stack ?? (await sharedStack()), { ...options, count });
      made.push({ spaces, isShared: stack === undefined });
      return spaces;
    });
    const [error] = task.result?.errors ?? [];
    for (const { spaces, isShared } of made) {
      for (const space of error ? spaces.slice(0, 3) : []) error.message += `\n\n${await space.report().catch(String)}`;
      if (isShared && spaces[0].configure) await spaces[0].stack.fleet.removeGuest(spaces[0].cluster);
      for (const space of spaces) space.api.close();
    }
  },

  namespace: ({ namespaces }, use) => use(async (options) => (await namespaces(1, options))[0]),

  ns: async ({ namespace }, use) => use(await namespace()),
});
