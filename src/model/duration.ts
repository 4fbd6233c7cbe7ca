import { fail, ok, quote, type Parsed } from './parsed.ts';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;

const UNITS: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, μs: 1e-3, ms: 1, s: SECOND, m: MINUTE, h: HOUR };
const LONGEST = 365 * 24 * HOUR;

/** Reads a Go duration, the form that Kubernetes and Reloader use, as milliseconds. */
export function parseDuration(text: string): Parsed<number> {
  const bad = fail(`expected a duration such as 30s, 5m or 1h30m, not ${quote(text)}`);
  const trimmed = text.trim();
  const body = trimmed.replace(/^[-+]/, '');
  if (body === '0') return ok(0);
  if (body === '' || body.length > 64) return bad;

  let total = 0;
  let read = 0;
  // Both micro signs are escaped: one letter beyond ASCII doubles the size of a whole bundle in memory.
  for (const [part, amount, unit] of body.matchAll(/(\d+(?:\.\d*)?|\.\d+)(ns|[u\u00b5\u03bc]s|ms|s|m|h)/gy)) {
    total += Number(amount) * (UNITS[unit ?? ''] ?? 0);
    read += part.length;
  }
  if (read !== body.length) return bad;
  if (total > LONGEST) return fail(`expected a duration of at most 8760h, not ${quote(text)}`);
  return ok(Math.round(trimmed.startsWith('-') ? 0 - total : total));
}

export function formatDuration(milliseconds: number): string {
  if (milliseconds > 0 && milliseconds < SECOND) return `${Math.round(milliseconds)}ms`;
  const seconds = Math.round(milliseconds / SECOND);
  const parts = [`${Math.floor(seconds / 3600)}h`, `${Math.floor(seconds / 60) % 60}m`, `${seconds % 60}s`];
  return parts.filter((part) => !part.startsWith('0')).join('') || '0s';
}

/** Kubernetes timestamps have whole seconds, so two times within one second cannot be ordered. */
export const inLaterSecond = (time: number, than: number): boolean =>
  Math.floor(time / SECOND) > Math.floor(than / SECOND);

export const formatExactTime = (time: number): string => new Date(time).toISOString();

/** In whole seconds, as Kubernetes writes it. */
export const formatTime = (time: number): string => formatExactTime(time).replace(/\.\d+Z$/, 'Z');
