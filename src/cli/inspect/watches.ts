// How watched sources are printed. A large chart reads dozens of keys of one ConfigMap, and sources that do not exist.
import { counted } from '../../model/words.ts';
import { columns } from '../output/table.ts';
import type { Line } from '../output/terminal.ts';
import type { SourceReport } from './sources.ts';

/** The characters that a list of keys may take in a table's cell, and on a line of its own. */
const CELL_WIDTH = 32;
const LINE_WIDTH = 100;
const MOST_KEYS = 100;

function keysText({ keys }: SourceReport): string {
  if (keys === null) return '';
  const names = keys.join(', ');
  return ` (${names.length > CELL_WIDTH ? counted(keys.length, 'key') : names})`;
}

const lineOf = (report: SourceReport): string =>
  report.state === 'missing'
    ? `${report.source} [${report.optional ? 'missing, optional' : 'missing'}]`
    : `${report.source}${keysText(report)}`;

const isAbsentOption = ({ state, optional }: SourceReport): boolean => state === 'missing' && optional === true;

/** For `plan`: a line for each watched source. The optional ones that do not exist come last. */
export const watchList = (sources: readonly SourceReport[]): string[] =>
  sources
    .filter(({ watched }) => watched)
    .sort((a, b) => Number(isAbsentOption(a)) - Number(isAbsentOption(b)))
    .map(lineOf);

function wrapped(keys: readonly string[]): string[] {
  const more = keys.length > MOST_KEYS ? [`and ${keys.length - MOST_KEYS} more`] : [];
  const lines: string[] = [];
  for (const key of [...keys.slice(0, MOST_KEYS), ...more]) {
    const last = lines.pop();
    if (last === undefined) lines.push(key);
    else if (`${last}, ${key},`.length > LINE_WIDTH) lines.push(`${last},`, key);
    else lines.push(`${last}, ${key}`);
  }
  return lines;
}

const labelled = (label: string, lines: readonly string[]) => lines.map((line, at) => [at === 0 ? label : '', line]);

/** The keys are named, as the question is often whether one of them counts. */
function keyRows({ keys, unreadKeys }: SourceReport): string[][] {
  if (keys === null) return [['Keys:', 'all']];
  const both = `${keys.join(', ')} (not read, so not watched: ${unreadKeys.join(', ')})`;
  if (unreadKeys.length > 0 && both.length <= LINE_WIDTH) return [['Keys:', both]];
  return [...labelled('Keys:', wrapped(keys)), ...labelled('Not watched:', wrapped(unreadKeys))];
}

/** For `explain`: all that is known of one source. */
export function watchLines(report: SourceReport): Line[] {
  const { source, rule, state, optional, writtenAt, note } = report;
  const written = state === 'missing' ? `it does not exist${optional ? ', and is optional' : ''}` : writtenAt;
  const rows = [...keyRows(report), ...(written ? [['Written:', written]] : []), ...(note ? [['Note:', note]] : [])];
  return [`  ${source}, by ${rule}`, ...columns(rows, '    ')];
}
