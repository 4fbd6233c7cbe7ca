import { listOf } from '../../model/words.ts';
import { dim, green, red, yellow, type Span } from '../output/terminal.ts';
import type { VerdictReport } from './report.ts';
import type { SourceReport } from './sources.ts';

const CALM = ['adopted', 'current', 'rolled-out', 'suspended'];
const BAD = ['rollout-failed', 'missing-config', 'bad-annotation', 'stamp-reverted', 'stale-pods', 'blocked'];

export const isCalm = ({ reason }: VerdictReport): boolean => CALM.includes(reason);

export function painted(report: VerdictReport, text = report.reason): Span {
  if (report.reason === 'unmanaged') return dim(text);
  return (isCalm(report) ? green : BAD.includes(report.reason) ? red : yellow)(text);
}

/** The other waits for a time name it in their message. */
export const sentenceOf = ({ reason, message, until }: VerdictReport): string =>
  until !== null && reason === 'quiet' ? `${message}, which is at ${until}` : message;

export const keysOf = ({ keys }: SourceReport): string => (keys === null ? 'all' : listOf(keys));
