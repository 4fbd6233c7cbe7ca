// Turns the trial restarts into a few check results, however many namespaces there are.
import type { ApiError } from '../cluster/errors.ts';
import { UPDATE_POLICY } from '../install/admission.ts';
import { resourceName } from '../model/kinds.ts';
import { counted, listOf } from '../model/words.ts';
import { isDeniedBy } from './dry-run.ts';
import { connectAgain, failed, passed, warning, type Advice, type Finding } from './finding.ts';
import type { Sample } from './samples.ts';
import type { Trial } from './trial-restarts.ts';

const MOST_GROUPS = 5;

type Refused = Extract<Trial, { is: 'refused' }>;

const namesOf = (trials: readonly { sample: Sample }[]) =>
  listOf(trials.map(({ sample }) => `${sample.id} in ${sample.namespace}`));

/** The server's words without the workload's name in front, so that equal refusals read the same. */
const reasonOf = ({ sample, refusal }: Refused): string =>
  refusal.detail.replace(`${resourceName(sample.kind)} "${sample.name}" is forbidden: `, '');

/** It names both settings, as the denial of an earlier release's policy names neither. */
const adviceOn = (id: string, refusal: ApiError): Advice =>
  isDeniedBy(UPDATE_POLICY, refusal)
    ? connectAgain(
        id,
        'Allow what the mutating webhook changes, with allowMutatedKeys or unconfinedNamespaces (see docs/clusters.md), and connect again',
      )
    : { fix: "Exempt Reroll's identity from the policy or webhook that refuses its patch" };

function refusalFindings(id: string, refused: readonly Refused[]): Finding[] {
  const groups = [...Map.groupBy(refused, reasonOf).values()].sort((a, b) => b.length - a.length);
  const shown = groups.slice(0, MOST_GROUPS).flatMap((group) => {
    const [first] = group;
    if (!first) return [];
    return failed(`a restart of ${namesOf(group)} would be refused: ${reasonOf(first)}`, adviceOn(id, first.refusal));
  });
  const rest = groups.slice(MOST_GROUPS).flat();
  if (rest.length === 0) return shown;
  const fix = 'Fix the refusals above, and check again';
  return [...shown, failed(`a restart of ${namesOf(rest)} would be refused for other reasons`, { fix })];
}

export function trialFindings(id: string, trials: readonly Trial[]): Finding[] {
  const passes = trials.filter((trial) => trial.is === 'passed');
  const refused = trials.filter((trial) => trial.is === 'refused');
  const untried = trials.filter((trial) => trial.is === 'untried');
  const reasons = listOf([...new Set(untried.map(({ why }) => why))]);
  const incomplete = warning(
    `a restart was not tried on ${untried.length} of ${counted(trials.length, 'workload')} (${reasons}): ${namesOf(untried)}`,
    { fix: 'If a restart is refused there, the workload gets a WriteRefused Event' },
  );
  return [
    ...(passes.length > 0 ? [passed(`a dry run of a restart passed on ${counted(passes.length, 'workload')}`)] : []),
    ...refusalFindings(id, refused),
    ...(untried.length > 0 ? [incomplete] : []),
  ];
}
