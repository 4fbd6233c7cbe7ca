import { dim, green, red, yellow, type Span } from '../output/terminal.ts';
import type { VerdictReport } from './report.ts';

const CALM = ['adopted', 'current', 'rolled-out', 'suspended'];
const BAD = [
  'rollout-failed',
  'missing-config',
  'bad-annotation',
  'stamp-reverted',
  'stale-pods',
  'blocked',
  'refused',
];

export const isCalm = ({ reason }: VerdictReport): boolean => CALM.includes(reason);

/** For a restart that is only planned, the reason `restarted` would read as if it had been made. */
export const stateOf = ({ reason, planned }: VerdictReport): string =>
  planned && reason === 'restarted' ? 'to restart' : reason;

/** The waits, such as `release`, are yellow. */
export function painted(report: VerdictReport, text = report.reason): Span {
  if (report.reason === 'unmanaged') return dim(text);
  return (isCalm(report) ? green : BAD.includes(report.reason) ? red : yellow)(text);
}

/** The other waits for a time name it in their message. */
export const sentenceOf = ({ reason, message, until }: VerdictReport): string =>
  until !== null && reason === 'quiet' ? `${message}, which is at ${until}` : message;
