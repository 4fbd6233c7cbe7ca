import { expect, test } from 'vitest';
import { formatExactTime, MINUTE, SECOND } from '../../../src/model/duration.ts';
import { settingsSchema } from '../../../src/model/settings.ts';
import { feedFinding, sweepFinding } from '../../../src/diagnostics/health-findings.ts';
import { isOverdue, feedState } from '../../../src/diagnostics/health.ts';

const settings = settingsSchema.parse({});
const cluster = { id: 'berlin', address: {}, tokenHashes: ['hash'], settings };
const sweptAt = Date.parse('2027-01-01T12:00:00Z');
const beat = { sweptAt, firstAt: sweptAt - 60 * MINUTE };
const back = (age, lag) => ({ sentAt: sweptAt - age, receivedAt: sweptAt - age + lag });

test.for([
  ['has come back', back(0, 2 * SECOND), 9 * MINUTE, 'ok', 'ok'],
  ['is still on its way', back(10 * MINUTE, SECOND), 20 * SECOND, 'ok', 'ok'],
  ['is on its way through a slow feed', back(10 * MINUTE, 2 * MINUTE), 2 * MINUTE, 'ok', 'ok'],
  ['takes longer than the last', back(10 * MINUTE, SECOND), 2 * MINUTE, 'late', 'warning'],
  ['takes longer than any feed', back(10 * MINUTE, SECOND), 6 * MINUTE, 'silent', 'failed'],
  ['follows two that were lost', back(30 * MINUTE, SECOND), SECOND, 'silent', 'failed'],
  ['has never come back', undefined, SECOND, 'silent', 'failed'],
])('a heartbeat that %s', ([, last, since, state, result]) => {
  const feed = feedState(beat, last, settings, sweptAt + Number(since));
  expect([feed.state, feedFinding(cluster, { feed }).result]).toEqual([state, result]);
});

test('a cluster with no feed awaits no heartbeat, and needs no token', () => {
  const feed = feedState(beat, undefined, { ...settings, feed: 'none' }, sweptAt + 9 * MINUTE);
  expect(feedFinding({ ...cluster, tokenHashes: [] }, { feed }).result).toBe('ok');
});

const watched = { ...cluster, tokenHashes: [], settings: settingsSchema.parse({ feed: 'watch' }) };

test.for([
  ['waits for the first run', undefined, 110 * SECOND, 'warning', 'check again in a minute'],
  ['has outlasted two runs', undefined, 3 * MINUTE, 'warning', "the watch function's log"],
  ['stays away', undefined, 6 * MINUTE, 'failed', "the watch function's log"],
  ['has come back', back(0, SECOND), MINUTE, 'ok', ''],
])('the watch feed needs no token, and its first heartbeat %s', ([, last, since, result, fix]) => {
  const feed = feedState({ sweptAt, firstAt: sweptAt }, last, watched.settings, sweptAt + Number(since));
  expect({ fix: '', ...feedFinding(watched, { feed }) }).toMatchObject({ result, fix: expect.stringContaining(fix) });
});

test("a silent watch of an EKS cluster points to what the watch function's role lacks", () => {
  const fixFor = (eks) => feedFinding({ ...watched, address: { eks } }, { feed: { state: 'silent' } }).fix;
  expect(fixFor({ roleArn: 'arn' })).toContain("the cluster's role trusts WatchRoleArn");
  expect(fixFor({})).toContain('its role has an access entry');
});

test('one missed sweep passes, and two fail', () => {
  const resultAfter = (time) => {
    const sweep = { at: formatExactTime(sweptAt), overdue: isOverdue(sweptAt, settings, sweptAt + time) };
    return sweepFinding(cluster, { at: formatExactTime(sweptAt + time), sweep }).result;
  };
  expect([resultAfter(21 * MINUTE), resultAfter(23 * MINUTE)]).toEqual(['ok', 'failed']);
});
