import { DateTime } from 'luxon';
import { MINUTE } from '../../model/duration.ts';
import type { Window } from '../../model/window.ts';

const DAY = 24 * 60;

/** `now` if the window is open, or else when it next opens. */
export function nextOpening({ days, start, end, zone }: Window, now: number): number {
  const today = DateTime.fromMillis(now, { zone }).startOf('day');
  const length = end > start ? end - start : end + DAY - start;
  const at = (offset: number, minutes: number) =>
    today
      .plus({ days: offset + Math.floor(minutes / DAY) })
      .set({ hour: Math.floor((minutes % DAY) / 60), minute: minutes % 60 })
      .toMillis();
  for (let offset = -1; ; offset++) {
    if (!days.includes(today.plus({ days: offset }).weekday)) continue;
    const opens = at(offset, start);
    const closes = at(offset, start + length);
    // A window inside the hour that daylight saving skips moves with the clock, instead of vanishing.
    if (now < (closes > opens ? closes : opens + length * MINUTE)) return Math.max(now, opens);
  }
}
