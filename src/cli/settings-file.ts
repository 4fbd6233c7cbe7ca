import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { isMap, isNode, isScalar, isSeq, LineCounter, parseAllDocuments, type Document } from 'yaml';
import type * as z from 'zod';
import { storedSettings } from '../fleet/entry.ts';
import { fail, messageOf, ok, quote, type Parsed } from '../model/parsed.ts';
import { settingsSchema, type SettingsInput } from '../model/settings.ts';
import { decode } from './decode.ts';
import { UsageError } from './usage-error.ts';

const MAX_BYTES = 1024 * 1024;
const MAX_PROBLEMS = 10;
const NAMES = Object.keys(settingsSchema.shape);
const PLAIN_TYPES: Record<string, string> = { boolean: 'true or false', array: 'a list, such as [a, b]' };

type Path = readonly PropertyKey[];

/** Empties `//` comment lines, and the fences of a pasted code block. Neither can be part of a setting. */
const withoutWrapping = (text: string) => text.replace(/^[ \t]*(\/\/|```).*$/gm, '');

/** The offset in the document of the deepest part of `path` that exists. */
function offsetOf(document: Document, path: Path): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
    node = isSeq(node) ? node.items[Number(step)] : pair?.value;
    const start = pair?.key ?? node;
    if (isNode(start)) offset = start.range?.[0] ?? offset;
  }
  return offset;
}

const folded = (name: string) => name.toLowerCase().replace(/[^a-z]|s$/g, '');

function unknownKey(path: Path, key: string): string {
  if (path.length > 0) return `unknown key ${quote(key)}`;
  const meant = NAMES.find((name) => folded(name) === folded(key));
  return `unknown setting ${quote(key)}: expected ${meant ?? `one of ${NAMES.join(', ')}`}`;
}

function problemsOf(issue: z.core.$ZodIssue): { path: Path; text: string }[] {
  const { path } = issue;
  const where = path.length > 0 ? `${path.join('.')}: ` : '';
  if (issue.code === 'unrecognized_keys') {
    return issue.keys.map((key) => ({ path: [...path, key], text: where + unknownKey(path, key) }));
  }
  if (path.length === 0) return [{ path, text: 'expected a map of settings, such as "quietPeriod: 5s"' }];
  const expected = issue.code === 'invalid_type' ? PLAIN_TYPES[issue.expected] : undefined;
  return [{ path, text: where + (expected ? `expected ${expected}` : issue.message.replace(/^Invalid \w+: /, '')) }];
}

/** Reads one YAML or JSON map of settings. Each line of an error starts with `name` and a line number. */
export function parseSettingsFile(name: string, bytes: Uint8Array): Parsed<SettingsInput> {
  const lineCounter = new LineCounter();
  const at = (offset: number, text: string) => `${name}, line ${lineCounter.linePos(offset).line}: ${text}`;
  const documents = [
    ...parseAllDocuments(withoutWrapping(decode(bytes)), { lineCounter, prettyErrors: false, logLevel: 'error' }),
  ];
  const [error] = documents.flatMap(({ errors }) => errors);
  if (error) return fail(at(error.pos[0], `expected YAML or JSON: ${error.message.replace(/\p{Cc}/gu, ' ')}`));

  const [document, second] = documents.filter(
    ({ contents }) => contents && !(isScalar(contents) && contents.value === null),
  );
  if (document === undefined) return ok({});
  if (second) return fail(at(offsetOf(second, []), 'expected one document, but a second begins here'));

  let value: unknown;
  try {
    value = document.toJS();
  } catch (cause) {
    return fail(at(offsetOf(document, []), `expected YAML or JSON: ${quote(messageOf(cause))}`));
  }
  // A key with no value, as when all of its list is commented out, is not taken for the default:
  // `namespaces:` would then mean every namespace.
  const problems = settingsSchema.safeParse(value).error?.issues.flatMap(problemsOf);
  if (problems === undefined) return ok(storedSettings.parse(value));
  const placed = problems.map(({ path, text }) => ({ offset: offsetOf(document, path), text }));
  const first = placed.sort((a, b) => a.offset - b.offset).slice(0, MAX_PROBLEMS);
  return fail(first.map(({ offset, text }) => at(offset, text)).join('\n'));
}

export async function readSettingsFile(path: string): Promise<SettingsInput> {
  const bytes = await buffer(createReadStream(path, { end: MAX_BYTES })).catch((cause: unknown) => {
    throw new UsageError(`cannot read the settings file: ${messageOf(cause)}`, { cause });
  });
  if (bytes.length > MAX_BYTES) throw new UsageError(`${path}: expected a settings file of at most 1 MB`);
  const settings = parseSettingsFile(path, bytes);
  if (!settings.ok) throw new UsageError(settings.error);
  return settings.value;
}
