import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { formatDuration, parseDuration } from '../../../src/model/duration.ts';
import { parseNotice } from '../../../src/model/notice.ts';
import { ignoresSource } from '../../../src/model/scope.ts';
import { formatSelector, matchesSelector, parseSelector } from '../../../src/model/selector.ts';
import { settingsSchema } from '../../../src/model/settings.ts';
import { parseWindow } from '../../../src/model/window.ts';
import FROM_A_WATCH from '../../fixtures/formats/notice-v1-watch.json' with { type: 'json' };
import NOTICES_V1 from '../../fixtures/formats/notice-v1.json' with { type: 'json' };

/** Any text at all, or text made of the language's own pieces, which gets further into a parser. */
const textOf = (...pieces) =>
  fc.oneof(fc.string({ unit: 'binary' }), fc.string({ unit: fc.constantFrom(...pieces), maxLength: 6 }));

/** Any input gives a value that passes `check`, or an error that is safe to print. Both must come up. */
async function holdsForAny(inputs, parse, check, error = /^expected /) {
  const outcomes = new Set();
  const property = fc.property(inputs, (input) => {
    const result = parse(input);
    outcomes.add(result.ok);
    if (result.ok) return void check(result.value);
    expect(result.error).toMatch(error);
    expect(result.error).not.toMatch(/[\p{Cc}\p{Cf}]/u);
  });
  await fc.assert(property, { seed: 5, numRuns: 1500 });
  expect(outcomes.size).toBe(2);
}

describe('a duration', () => {
  test.each(
    Object.entries({ 0: 0, '0s': 0, ' 30s ': 30_000, '1h30m': 5_400_000, '1.5s': 1500, '.5m': 30_000, '-2ms': -2 }),
  )('%j is %d ms', (text, value) => expect(parseDuration(text)).toEqual({ ok: true, value }));

  test.each(['', '30', '1d', '5 m', 's', '1s!', '1e3s', '8761h'])('%j is refused', (text) => {
    expect(parseDuration(text).error).toContain(JSON.stringify(text));
  });

  test('is a whole number of milliseconds or a named error', () =>
    holdsForAny(textOf('1', '90', '.', 's', 'm', 'h', 'µs', '-', ' '), parseDuration, (value) =>
      expect(Number.isSafeInteger(value)).toBe(true),
    ));

  test('reads back as it is printed', () =>
    fc.assert(
      fc.property(
        fc.nat(31_536_000),
        (seconds) => parseDuration(formatDuration(seconds * 1000)).value === seconds * 1000,
      ),
      { seed: 6 },
    ));
});

describe('a selector', () => {
  test.each([
    ['', true],
    ['tier=web', true],
    ['tier == web, app.io/env in (a, b)', true],
    ['tier:web', true],
    ['tier=*', true],
    ['!gone,gone!=x,gone notin (x)', true],
    ['tier!=web', false],
    ['tier=web,gone', false],
    ['app.io/env notin (a)', false],
    ['constructor', false],
  ])('%j gives %s', (text, matches) => {
    expect(matchesSelector(parseSelector(text).value, { tier: 'web', 'app.io/env': 'a' })).toBe(matches);
  });

  test.each(['=web', 'a b', 'a in (x', 'a=b=c', 'a,,b', 'a>1', 'a'.repeat(1025)])('%j is refused', (text) => {
    expect(parseSelector(text).error).toContain('expected a label selector');
  });

  test('reads back as it is printed, or is a named error', () =>
    holdsForAny(
      textOf('a', 'b.io/c', '=', '!=', '!', ',', ' in ', ' notin ', '(x,y)', '(', ')', '*'),
      parseSelector,
      (value) => expect(parseSelector(formatSelector(value))).toEqual({ ok: true, value }),
    ));
});

describe('a window', () => {
  test.each([
    ['Mon-Fri 02:00-04:00 Europe/Berlin', { days: [1, 2, 3, 4, 5], start: 120, end: 240, zone: 'Europe/Berlin' }],
    ['22:00 - 2:30', { days: [1, 2, 3, 4, 5, 6, 7], start: 1320, end: 150, zone: 'UTC' }],
    ['saturday-Mon, wed 00:00-24:00', { days: [6, 7, 1, 3], start: 0, end: 1440 }],
  ])('%j is read', (text, window) => expect(parseWindow(text).value).toMatchObject(window));

  test.each([
    ['always', 'a window such as'],
    ['Mo-Fr 02:00-04:00', 'days'],
    ['02:00-02:00', 'two different times'],
    ['02:60-25:00', 'two different times'],
    ['02:00-04:00 Europe/Atlantis', 'a time zone'],
  ])('%j is refused', (text, cause) => expect(parseWindow(text).error).toContain(`expected ${cause}`));

  test('opens on some day for some time, or is a named error', () => {
    const time = fc.tuple(fc.nat(25), fc.constantFrom('00', '59', '60')).map((parts) => parts.join(':'));
    const near = fc
      .tuple(textOf('Mon', 'sun', '-', ','), time, time, textOf('UTC', 'Asia/Tokyo'))
      .map(([days, from, to, zone]) => `${days} ${from}-${to} ${zone}`);
    return holdsForAny(fc.oneof(near, textOf('02:00', '-')), parseWindow, ({ days, start, end }) => {
      expect(days.length > 0 && days.every((day) => day >= 1 && day <= 7)).toBe(true);
      expect(start >= 0 && start < 1440 && end <= 1440 && start !== end).toBe(true);
    });
  });
});

describe('a notice', () => {
  test.each([...NOTICES_V1, ...FROM_A_WATCH])('of version 1 and scope $scope opens with nothing lost', (notice) => {
    expect(parseNotice(JSON.stringify(notice))).toEqual({ ok: true, value: notice });
  });

  test.each([
    [{ version: 2 }, 'version'],
    [{ scope: 'galaxy' }, 'scope'],
    [{ namespace: '../secrets' }, 'namespace: expected a namespace name'],
    [{ writes: [{ resource: 'secrets', verb: 'get', at: 'now' }] }, 'writes.0.verb'],
  ])('with %j is refused', (fields, cause) => {
    expect(parseNotice(JSON.stringify({ ...NOTICES_V1.at(-1), ...fields })).error).toContain(`not a notice: ${cause}`);
  });

  test('can be sent again as it was read, or is a named error', () => {
    const keys = fc.constantFrom(...NOTICES_V1.flatMap(Object.keys));
    const damaged = fc
      .tuple(fc.constantFrom(...NOTICES_V1), fc.dictionary(keys, fc.jsonValue({ maxDepth: 2 }), { maxKeys: 2 }))
      .map(([notice, fields]) => JSON.stringify({ ...notice, ...fields }));
    const again = (value) => expect(parseNotice(JSON.stringify(value))).toEqual({ ok: true, value });
    return holdsForAny(fc.oneof(damaged, fc.json(), fc.string()), parseNotice, again, /^not a notice: ./);
  });
});

test('a pattern in ignoreSources matches as the same regular expression would', () => {
  const text = (...units) => fc.string({ unit: fc.constantFrom(...units), minLength: 1, maxLength: 5 });
  return fc.assert(
    fc.property(text('a', 'b', '*'), text('a', 'b'), (glob, name) => {
      const ignored = ignoresSource(settingsSchema.parse({ ignoreSources: [glob] }), 'configmap', name);
      return ignored === new RegExp(`^${glob.replaceAll('*', '.*')}$`).test(name);
    }),
    { seed: 7, numRuns: 1000 },
  );
});
