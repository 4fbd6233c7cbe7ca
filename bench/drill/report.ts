export interface Report {
  /** How often each kind of fault was injected. */
  faults: ReadonlyMap<string, number>;
  figures: Record<string, number>;
  /** For each check, what it found wrong. */
  findings: Record<string, string[]>;
}

const MAX_SHOWN = 10;

/** A fault that was never injected fails the drill too, since it then went untested. */
export const failuresOf = ({ faults, findings }: Report): string[] => [
  ...[...faults].flatMap(([fault, count]) => (count === 0 ? [`never happened: ${fault}`] : [])),
  ...Object.entries(findings).flatMap(([check, lines]) => lines.slice(0, MAX_SHOWN).map((line) => `${check}: ${line}`)),
];

const section = (title: string, rows: [string, number][]) => [
  title,
  ...rows.map(([name, count]) => `${String(count).padStart(7)}  ${name}`),
];

export function describe(report: Report): string {
  const failures = failuresOf(report);
  const counts = Object.entries(report.findings).map(([check, { length }]): [string, number] => [check, length]);
  return [
    ...section('Faults', [...report.faults]),
    ...section('Work', Object.entries(report.figures)),
    ...section('Checks', counts),
    failures.length === 0 ? 'Passed' : 'Failed',
    ...failures.map((failure) => `  ${failure}`),
  ].join('\n');
}
