import { expect, test } from 'vitest';
import { parseWith } from '../../../src/model/parsed.ts';
import { settingsSchema } from '../../../src/model/settings.ts';

test.for([
  [{ allowMutatedKeys: [''] }, 'expected the beginning of a label or annotation key'],
  [{ allowMutatedKeys: ['example.com/*'] }, 'no wildcard'],
  [{ allowMutatedKeys: ["a') || true || ('"] }, 'expected the beginning'],
  ...['reroll', 'reroll/hold', 'secret.reloader.stakater.com/', 'wave.pusher.com'].map((prefix) => [
    { allowMutatedKeys: [prefix] },
    'the keys of Reroll, Reloader and Wave cannot be allowed',
  ]),
  [{ unconfinedNamespaces: ['team-*'] }, 'expected a namespace name, or "*" for all'],
  [{ unconfinedNamespaces: '*' }, 'or ["*"] for all'],
])('%j is refused', ([input, reason]) => {
  expect(parseWith(settingsSchema, input).error).toContain(reason);
});
