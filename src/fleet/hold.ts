import * as z from 'zod';
import { ok, type Parsed } from '../model/parsed.ts';
import { NO_DEFAULTS, parseStored, REGISTRY_VERSION } from './entry.ts';

/** Loose, so that `hold` works on a parameter with a mistake in it, or with settings of a later release. */
const holderSchema = z.looseObject({
  version: z.literal(REGISTRY_VERSION),
  settings: z.record(z.string(), z.unknown()).default({}),
});

/** Whether the text of `defaults` or of an entry has the setting `hold`. */
export function isHeld(text = NO_DEFAULTS): boolean {
  const holder = parseStored(holderSchema, text);
  return holder.ok && holder.value.settings.hold === true;
}

/** That text with `hold` set or taken out, and all else kept. */
export function withHold(hold: boolean, text = NO_DEFAULTS): Parsed<string> {
  const holder = parseStored(holderSchema, text);
  if (!holder.ok) return holder;
  const { hold: _, ...settings } = holder.value.settings;
  return ok(JSON.stringify({ ...holder.value, settings: { ...settings, ...(hold && { hold }) } }));
}
