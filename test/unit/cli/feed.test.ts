import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { nextSettings } from '../../../src/cli/connect/connect.ts';
import { exportedFiles } from '../../../src/cli/connect/export.ts';
import { feedAdvice } from '../../../src/cli/connect/feed-advice.ts';
import { buildProgram } from '../../../src/cli/program.ts';
import { FEEDS, settingsSchema } from '../../../src/model/settings.ts';

test('--feed offers every feed that the settings know', () => {
  const { options } = buildProgram().commands.find((command) => command.name() === 'connect');
  expect(options.find(({ long }) => long === '--feed').argChoices).toEqual(FEEDS);
});

test.for([
  ['--feed keeps the others', { feed: 'watch' }, { secrets: 'get' }, { secrets: 'get', feed: 'watch' }],
  ['--feed wins over a file', { feed: 'audit', settings: { feed: 'none' } }, { secrets: 'get' }, { feed: 'audit' }],
  ['a file keeps the watch feed', { settings: { dryRun: true } }, { feed: 'watch' }, { feed: 'watch', dryRun: true }],
  ['a file may name another', { settings: { feed: 'none' } }, { feed: 'watch' }, { feed: 'none' }],
  ['a file drops "feed: none"', { settings: {} }, { feed: 'none' }, {}],
  ["neither leaves the feed to the fleet's defaults", {}, {}, {}],
])('%s', ([, request, before, after]) => {
  expect(nextSettings(request, before)).toStrictEqual(after);
});

test('an export for the watch feed has the right to watch, and no audit file', async () => {
  const exported = (feed) => exportedFiles('berlin', undefined, { address: { eks: {} }, feed });
  const verbsIn = (files) =>
    parseAllDocuments(files['objects.yaml']).flatMap((one) => (one.toJS().rules ?? []).flatMap(({ verbs }) => verbs));
  expect(Object.keys(await exported('watch'))).toEqual(['objects.yaml']);
  expect(verbsIn(await exported('watch'))).toContain('watch');
  expect(verbsIn(await exported('audit'))).not.toContain('watch');
});

const notesOn = (settings, more) =>
  feedAdvice({ address: {}, settings: settingsSchema.parse({ feed: 'watch', ...settings }), ...more }, 'out').slice(1);

test.for([
  ['secrets: get', { secrets: 'get', sweepEvery: '5m' }, {}, 'a sweep finds their changes every 5m'],
  ['secrets: none', { secrets: 'none' }, {}, 'neither it nor a sweep'],
  ['an EKS role', {}, { address: { eks: { roleArn: 'arn' } } }, 'the parameter WatchRoleArn'],
  ['EKS with no role', {}, { address: { eks: {} } }, 'an access entry of its own'],
  ['a token of its earlier feed', {}, { hasToken: true }, 'Its audit token stays valid'],
])('with the watch feed, connect has one note on %s', ([, settings, more, note]) => {
  expect(notesOn(settings, more)).toEqual([expect.stringContaining(note)]);
});
