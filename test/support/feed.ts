// The feed is a parameter of the end-to-end tests, which vitest.config.ts gives to each project.
import { HOUR } from '../../src/model/duration.ts';

/** The options of `startStack` that put a stack on this feed. */
export function onFeed(feed, { settings, functions, ...options }) {
  if (feed !== 'watch') return { ...options, settings, functions };
  return {
    // So that nothing can pass by way of an audit event.
    audit: false,
    // Two passes for one write may each send a requeue, and some tests count those.
    watchRepeats: false,
    ...options,
    settings: { feed, ...settings },
    // One run lasts. A handover may ask for a sweep, at a time that no test has chosen.
    functions: { watchTimeout: 2 * HOUR, ...functions },
  };
}
