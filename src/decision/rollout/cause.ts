// Why a rollout does not end, as far as the workload and its pods tell.
import type { Pod } from '../../model/children.ts';
import { counted } from '../../model/words.ts';
import type { Workload } from '../../model/workload.ts';
import { desiredPods, isOnDelete } from './rollout-status.ts';

/** The conditions that tell of trouble, each with the status under which it does. The first says most. */
const TROUBLE = [
  ['ReplicaFailure', 'True'],
  ['InvalidSpec', 'True'],
  ['Progressing', 'False'],
  ['Ready', 'False'],
];
/** The words go into an annotation, and a controller's can be of any length. */
const LONGEST = 300;

const short = (text: string): string =>
  text.length > LONGEST ? `${text.slice(0, LONGEST)}…` : text.replace(/\.$/, '');

function conditionOf({ status }: Workload): string | undefined {
  const [found] = TROUBLE.flatMap(
    ([type, state]) => status.conditions?.filter((one) => one.type === type && one.status === state) ?? [],
  );
  return (
    found && `its controller says ${short([found.reason ?? found.type, found.message].filter(Boolean).join(': '))}`
  );
}

function describeUnready({ name, problem }: Pod): string {
  if (problem?.is === 'unscheduled') return `pod/${name} is not scheduled: ${short(problem.message)}`;
  if (!problem) return `pod/${name} is not Ready`;
  const { reason, exit } = problem;
  const state = reason ? `is in ${reason}` : 'is not ready';
  const ended = exit ? `, and last exited with ${exit.exitCode}${exit.reason ? ` (${exit.reason})` : ''}` : '';
  return short(`container ${problem.name} of pod/${name} ${state}${ended}`);
}

/** Under `OrderedReady`, a StatefulSet waits for a pod to be Ready before it replaces any, that one included. */
const isKept = ({ labels }: Pod, workload: Workload): boolean =>
  workload.kind.name === 'StatefulSet' &&
  workload.spec.podManagementPolicy !== 'Parallel' &&
  !isOnDelete(workload) &&
  labels[workload.kind.revisionLabel ?? ''] !== workload.status.updateRevision;

function podCauseOf(workload: Workload, pods: readonly Pod[]): string | undefined {
  // The newest is the rollout's own.
  const sorted = pods.toSorted((a, b) => b.createdAt - a.createdAt || (a.name < b.name ? -1 : 1));
  const unready = sorted.filter(({ ready, terminating }) => !ready && !terminating);
  const kept = unready.find((pod) => isKept(pod, workload));
  if (kept) return `pod/${kept.name} has an older template and is not Ready, so the StatefulSet keeps it: delete it`;
  if (unready[0]) return describeUnready(unready[0]);
  const leaving = sorted.find(({ terminating }) => terminating);
  if (leaving) return `pod/${leaving.name} is still terminating`;
  const missing = desiredPods(workload) - pods.length;
  return missing > 0 ? `it lacks ${counted(missing, 'pod')}, and "kubectl describe" shows why` : undefined;
}

/** The controller's own condition, and the pod that is stuck if `pods` could be read. */
export const describeCauses = (workload: Workload, pods: readonly Pod[] | undefined): string[] =>
  [conditionOf(workload), pods && podCauseOf(workload, pods)].filter((cause) => cause !== undefined);
