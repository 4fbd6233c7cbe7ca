// What a workload's spec and status say of its rollout. Nothing here reads pods.
import { hasCondition } from '../../model/children.ts';
import { recordOfTemplate } from '../../model/workload-record.ts';
import { restartsInPlace, type Workload } from '../../model/workload.ts';
import type { Options } from '../config/options.ts';

export const isOnDelete = ({ spec }: Workload): boolean => spec.updateStrategy?.type === 'OnDelete';

export const partitionOf = ({ spec }: Workload): number => spec.updateStrategy?.rollingUpdate?.partition ?? 0;

/** An Argo canary stands at a pause step. Only people set `spec.paused`. */
export const awaitsPromotion = ({ kind, spec, status }: Workload): boolean =>
  kind.name === 'Rollout' && status.phase === 'Paused' && !spec.paused;

export type Obstacle = 'runs-jobs' | 'paused' | 'no-trigger' | 'on-delete';

/** Why a new template would not replace the pods. */
export function whyItCannotRoll(workload: Workload): Obstacle | undefined {
  const { kind, spec } = workload;
  if (kind.runsJobs) return 'runs-jobs';
  if (spec.paused) return 'paused';
  if (kind.name === 'DeploymentConfig' && spec.triggers?.every(({ type }) => type !== 'ConfigChange'))
    return 'no-trigger';
  return isOnDelete(workload) ? 'on-delete' : undefined;
}

/** Why a restart replaces none of its pods. Eviction replaces them whatever the controller's strategy. */
export function whyNothingRolls(workload: Workload, { strategy }: Options): Obstacle | undefined {
  const evicts = !workload.kind.runsJobs && (strategy === 'evict' || restartsInPlace(workload));
  return evicts ? undefined : whyItCannotRoll(workload);
}

/** Whether its status may say "done" while pods from before the restart run. */
export const mayKeepOldPods = (workload: Workload): boolean =>
  ['Rollout', 'Custom'].includes(workload.kind.name) || isOnDelete(workload) || partitionOf(workload) > 0;

const countsOlderPods = ({ status }: Workload): boolean =>
  (status.currentNumberScheduled ?? status.replicas ?? 0) >
  (status.updatedNumberScheduled ?? status.updatedReplicas ?? 0);

/** Whether its status counts pods of an older template, which a rollout is to replace. */
export const hasOlderPods = (workload: Workload): boolean => !isOnDelete(workload) && countsOlderPods(workload);

export function desiredPods({ kind, spec, status }: Workload): number {
  if (kind.name === 'DaemonSet') return status.desiredNumberScheduled ?? 0;
  return spec.replicas ?? (kind.name === 'Custom' ? status.replicas : undefined) ?? 1;
}

/** Each write of the record raises a Deployment's generation, and its status is no less true for that. */
function generationOfTemplate(workload: Workload): number {
  const { kind, generation } = workload.target;
  const recorded = kind.name === 'Deployment' ? recordOfTemplate(workload)?.generation : undefined;
  return Math.min(recorded ?? generation, generation);
}

/** Whether the status speaks of the current template. A custom resource need not say. */
function isObserved(workload: Workload): boolean {
  const { kind, uid, generation, target, status } = workload;
  const observed = status.observedGeneration ?? (kind.name === 'Custom' ? generation : 0);
  if (target.uid === uid) return observed >= generationOfTemplate(workload);
  return observed >= generation && (status.workloadObservedGeneration ?? Infinity) >= generationOfTemplate(workload);
}

/** Whether the controller has shown which revision is the current template's. */
export function isSettled(workload: Workload): boolean {
  const { spec, status } = workload;
  if (isOnDelete(workload)) return true;
  // Recreate makes the new ReplicaSet only when the old pods have gone.
  return isObserved(workload) && !(spec.strategy?.type === 'Recreate' && !spec.paused && !status.updatedReplicas);
}

function isComplete(workload: Workload): boolean {
  const { kind, spec, status } = workload;
  const desired = desiredPods(workload);
  const { updatedReplicas: updated = 0, readyReplicas: ready = 0, availableReplicas: available = 0 } = status;
  switch (kind.name) {
    case 'StatefulSet': {
      const rolling = spec.updateStrategy?.rollingUpdate;
      if (ready < desired) return false;
      return rolling ? updated >= desired - (rolling.partition ?? 0) : status.updateRevision === status.currentRevision;
    }
    case 'DaemonSet':
      return (status.updatedNumberScheduled ?? 0) >= desired && (status.numberAvailable ?? 0) >= desired;
    case 'Rollout':
      return (
        status.phase === 'Healthy' && !(restartsInPlace(workload) && (status.restartedAt ?? 0) < (spec.restartAt ?? 0))
      );
    case 'Custom': {
      // No contract here, so go by the usual fields that it has.
      const counts = status.replicas === undefined ? [] : [status.updatedReplicas, status.readyReplicas];
      const says = status.conditions?.some(({ type }) => type === 'Ready');
      return (
        counts.every((count) => (count ?? desired) >= desired) && (!says || hasCondition(status.conditions, 'Ready'))
      );
    }
    default:
      return updated >= desired && (status.replicas ?? 0) <= updated && available >= updated;
  }
}

/** As `kubectl rollout status` judges it. */
export function rolloutStatus(workload: Workload): 'done' | 'rolling' | 'failed' {
  const { kind, status } = workload;
  if (!isObserved(workload)) return 'rolling';
  const stuck = status.conditions?.some(({ reason }) => reason === 'ProgressDeadlineExceeded');
  if (stuck || (kind.name === 'Rollout' && status.phase === 'Degraded')) return 'failed';
  return isComplete(workload) ? 'done' : 'rolling';
}

/** Whether all its pods are Ready, of whichever template. A custom resource need not count them. */
export function isHealthy(workload: Workload): boolean {
  const { kind, status } = workload;
  if (kind.name === 'Custom') return rolloutStatus(workload) === 'done';
  const ready = status.readyReplicas ?? status.numberAvailable ?? status.availableReplicas ?? 0;
  return ready >= Math.max(desiredPods(workload), status.replicas ?? 0);
}

/** Whether all its pods are Ready and of the current template. A custom resource need not count them. */
export function isUpToDate(workload: Workload): boolean {
  const isDone = isOnDelete(workload)
    ? isObserved(workload) && isHealthy(workload)
    : rolloutStatus(workload) === 'done';
  return isDone && (workload.kind.name === 'Custom' || !countsOlderPods(workload));
}

/** Whether it has pods of an older template that its controller will leave. */
export function keepsOlderPods(workload: Workload): boolean {
  const isAtPartition = partitionOf(workload) > 0 && rolloutStatus(workload) === 'done';
  const hasStopped = isAtPartition || whyItCannotRoll(workload) !== undefined;
  return hasStopped && workload.kind.name !== 'Custom' && isObserved(workload) && countsOlderPods(workload);
}
