// Chooses the tests that run on the watch feed, by their tags.
import { beforeEach, inject } from 'vitest';

beforeEach(({ task: { tags = [] }, skip }) => {
  skip(tags.includes('audit-only'), 'it is about audit events');
  skip(!inject('allOnWatchFeed') && !tags.includes('both-feeds'), 'it runs with REROLL_FEED=watch');
});
