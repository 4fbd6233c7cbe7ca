import { RE2JS } from 're2js';
import { MAX_PATTERN_BYTES } from '../../model/limits.ts';
import { fail, messageOf, ok, quote, type Parsed } from '../../model/parsed.ts';

export type Pattern = (name: string) => boolean;

const MAX_COMPILED = 1000;
/** A short pattern can repeat itself into a huge program. */
const MAX_PROGRAM_SIZE = 10_000;
const compiled = new Map<string, Parsed<Pattern>>();

function compile(item: string): Parsed<Pattern> {
  if (Buffer.byteLength(item) > MAX_PATTERN_BYTES) {
    return fail(`the pattern ${quote(item)} is over the limit of ${MAX_PATTERN_BYTES} bytes`);
  }
  try {
    // Reloader adds the anchors without a group, so `a|b` means "starts with a, or ends with b".
    const expression = RE2JS.compile(`^${item}$`);
    if (expression.programSize() > MAX_PROGRAM_SIZE) return fail(`the pattern ${quote(item)} repeats too much`);
    return ok((name) => expression.matcher(name).find());
  } catch (error) {
    return fail(`${quote(item)} is neither a name nor an RE2 pattern: ${quote(messageOf(error))}`);
  }
}

/** Reads one item of a `reload` list that is not a plain name. */
export function parsePattern(item: string): Parsed<Pattern> {
  if (compiled.size >= MAX_COMPILED) compiled.clear();
  const pattern = compiled.get(item) ?? compile(item);
  compiled.set(item, pattern);
  return pattern;
}
