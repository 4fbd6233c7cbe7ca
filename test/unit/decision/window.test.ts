import { expect, test } from 'vitest';
import { nextOpening } from '../../../src/decision/gates/window.ts';
import { parseWindow } from '../../../src/model/window.ts';

test.each([
  ['open now', '02:00-04:00', '2026-01-05T03:00:00Z', '2026-01-05T03:00:00Z'],
  ['its end is outside', '02:00-04:00', '2026-01-05T04:00:00Z', '2026-01-06T02:00:00Z'],
  ['over the weekend', 'Mon-Fri 02:00-04:00 Europe/Berlin', '2026-01-09T12:00:00Z', '2026-01-12T01:00:00Z'],
  ['past midnight, by the day it opens', 'Fri 22:00-02:00', '2026-01-10T01:00:00Z', '2026-01-10T01:00:00Z'],
  ['not on the night before', 'Fri 22:00-02:00', '2026-01-09T01:00:00Z', '2026-01-09T22:00:00Z'],
  ['to the end of the day', 'Sat 00:00-24:00', '2026-01-10T23:59:59Z', '2026-01-10T23:59:59Z'],
  ['after the clocks go forward', '05:00-06:00 Europe/Berlin', '2026-03-28T12:00:00Z', '2026-03-29T03:00:00Z'],
  ['in the hour that is skipped', '02:00-03:00 Europe/Berlin', '2026-03-28T12:00:00Z', '2026-03-29T01:00:00Z'],
  ['in the hour that repeats', '02:00-04:00 Europe/Berlin', '2026-10-24T12:00:00Z', '2026-10-25T00:00:00Z'],
  ['until the later 04:00', '02:00-04:00 Europe/Berlin', '2026-10-25T02:59:00Z', '2026-10-25T02:59:00Z'],
])('%s: %s', (_, text, now, opens) => {
  expect(nextOpening(parseWindow(text).value, Date.parse(now))).toBe(Date.parse(opens));
});
