// The feed is a parameter of the end-to-end tests, which vitest.config.ts gives to each project.
import { HOUR } from '../../src/model/duration.ts';

/** The options of `startStack` that put a stack on this feed. */
export function onFeed(feed, { settings, functions, ...options }) {
  if (feed !== 'watch') return { ...options, settings, functions };
  return {
    // So that nothing can pass by way of an audit event.
    audit: false,
    ...options,
    settings: { feed, ...settings },
    // One run lasts. A handover repeats notices, at a time that no test has chosen.
    functions: { watchTimeout: 2 * HOUR, ...functions },
  };
}
