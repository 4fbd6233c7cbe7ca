// Questions about a workload's pods. Each makes the pass read them.
import type { Pod } from '../../model/children.ts';
import { inLaterSecond } from '../../model/duration.ts';
import { matchesSelector } from '../../model/selector.ts';
import { hasRecordedTemplate } from '../../model/workload-record.ts';
import type { DecisionContext } from '../context.ts';
import { isOnDelete } from './rollout-status.ts';

export const livePods = ({ workload, children }: DecisionContext): Pod[] =>
  workload.kind.runsJobs ? [] : children().pods.filter(({ terminating }) => !terminating);

/** Whether it may have read its config between two times: a pod does so between its creation and its last start. */
export const mayHaveStarted = ({ createdAt, startedAt = Infinity }: Pod, from: number, to: number): boolean =>
  createdAt <= to && !inLaterSecond(from, startedAt);

const newestRevision = ({ children }: DecisionContext) =>
  children().revisions.toSorted((a, b) => b.number - a.number || b.createdAt - a.createdAt)[0];

/** Whether the current template is one that the workload had before this time. */
export const isRolledBack = (context: DecisionContext, since: number): boolean =>
  inLaterSecond(since, newestRevision(context)?.createdAt ?? Infinity);

function currentRevision(context: DecisionContext): string | undefined {
  const { kind, name, status } = context.workload;
  if (kind.name === 'StatefulSet') return status.updateRevision;
  if (kind.name === 'Rollout') return status.currentPodHash;
  if (kind.name === 'DeploymentConfig') return status.latestVersion ? `${name}-${status.latestVersion}` : undefined;
  return newestRevision(context)?.labels[kind.revisionLabel ?? ''];
}

/** For a kind with no revision label: pods from before this time are of an older template. */
function templateChangedAt({ workload, record }: DecisionContext): number {
  if (!hasRecordedTemplate(workload)) return record?.at ?? 0;
  const hadStalePods = Object.values(record?.sources ?? {}).some(
    (source) => source.state !== 'missing' && source.stale,
  );
  return Math.max(record?.rollout?.at ?? 0, (hadStalePods && record?.follow?.since) || 0);
}

/** Those of the pods that no rollout will replace, because they have the current template or the strategy is `OnDelete`. */
export function currentTemplatePods(pods: readonly Pod[], context: DecisionContext): readonly Pod[] {
  const { workload } = context;
  if (pods.length === 0 || isOnDelete(workload)) return pods;
  // A paused Deployment has no ReplicaSet for a new template, so its newest is an old one.
  if (workload.kind.name === 'Deployment' && workload.spec.paused && !workload.status.updatedReplicas) return [];
  const label = workload.kind.revisionLabel;
  const revision = currentRevision(context);
  if (label !== undefined && revision !== undefined) return pods.filter(({ labels }) => labels[label] === revision);
  const changedAt = templateChangedAt(context);
  return pods.filter(({ createdAt }) => !inLaterSecond(changedAt, createdAt));
}

export function isPastGates(context: DecisionContext): boolean {
  const { gates, gatesUnreadable } = context.options;
  if (gatesUnreadable || gates.length === 0) return !gatesUnreadable;
  return currentTemplatePods(livePods(context), context).every(({ labels }) => matchesSelector(gates, labels));
}
