import { hash } from 'node:crypto';
import type { V1Job } from '@kubernetes/client-node';
import * as z from 'zod';
import { hasCondition } from '../../model/children.ts';
import { SECOND } from '../../model/duration.ts';
import { apiVersionOf } from '../../model/kinds.ts';
import { labelsSchema } from '../../model/metadata.ts';
import { RUN_OF } from '../../model/names.ts';
import type { Labels } from '../../model/selector.ts';
import type { Workload } from '../../model/workload.ts';
import { writesToWorkload } from '../config/notices.ts';
import type { DecisionContext } from '../context.ts';

const metadata = z.object({ labels: labelsSchema, annotations: labelsSchema }).prefault({});
const jobSchema = z.object({ metadata, spec: z.looseObject({ template: z.looseObject({ metadata }) }) });

/** The API server ties these to the Job that it put them on. */
const without = (labels: Labels): Labels =>
  Object.fromEntries(
    Object.entries(labels).filter(([key]) => !/^(batch\.kubernetes\.io\/)?(controller-uid|job-name)$/.test(key)),
  );

/** From the clock too, so that a lost record cannot bring an earlier Job's name back. */
export const nextCounter = (last: number | undefined, now: number): number =>
  Math.max((last ?? 0) + 1, Math.floor(now / SECOND));

/** Short enough for an Indexed Job, whose name and highest index must fit in a host name. */
export function jobName({ name, uid }: Workload, counter: number): string {
  const suffix = hash('sha256', `${uid}/${counter}`).slice(0, 10);
  return `${name.slice(0, 46).replace(/[-.]+$/, '')}-${suffix}`;
}

export function jobFor(workload: Workload, counter: number): V1Job {
  const { kind, name, uid, namespace } = workload;
  const { metadata, spec } = jobSchema.parse(workload.rawJob);
  const { selector: _selector, manualSelector: _manual, template, ...rest } = spec;
  const scheduled = kind.name === 'CronJob';
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: {
      name: jobName(workload, counter),
      namespace,
      // A plain Job's own labels and annotations belong to whoever installed it, who would prune a copy.
      labels: { ...(scheduled && metadata.labels), [RUN_OF]: uid },
      ...(scheduled && {
        annotations: { ...metadata.annotations, 'cronjob.kubernetes.io/instantiate': 'manual' },
        ownerReferences: [{ apiVersion: apiVersionOf(kind), kind: kind.name, name, uid, controller: true }],
      }),
    },
    spec: {
      ...rest,
      template: { ...template, metadata: { ...template.metadata, labels: without(template.metadata.labels) } },
    },
  };
}

/** A Job runs alone, and so does a CronJob unless its `concurrencyPolicy` allows more. */
export function activeJobOf({ workload, children }: DecisionContext): string | undefined {
  const { kind, spec, status, name } = workload;
  if (!kind.runsJobs || (kind.name === 'CronJob' && (spec.concurrencyPolicy ?? 'Allow') === 'Allow')) return undefined;
  const itself = kind.name === 'Job' ? !hasCondition(status.conditions, 'Complete', 'Failed') : !!status.active?.length;
  return children().runs.find(({ finished }) => !finished)?.name ?? (itself ? name : undefined);
}

/** The notice of its creation has milliseconds, so it tells config that came with a Job from an edit just after. */
export function jobCreatedAt({ workload, record, snapshot }: DecisionContext): number | undefined {
  if (!workload.kind.runsJobs) return undefined;
  const created = writesToWorkload(snapshot.trigger, workload).findLast(({ verb }) => verb === 'create');
  // An earlier one is of another object with this name.
  return record?.createdAt ?? (created && created.at >= workload.createdAt ? created.at : undefined);
}

/** Whether this pass has the notice of its creation, which may show that an edit came after it. */
export const learnsCreationTime = (context: DecisionContext): boolean =>
  jobCreatedAt(context) !== context.record?.createdAt;

/** The latest time at which it may have been created or have run. Kubernetes gives only the second. */
export function lastRunOf(context: DecisionContext): number {
  const { workload, record, children } = context;
  const endOfSecond = (time = 0) => time + SECOND - 1;
  const createdAt = jobCreatedAt(context) ?? endOfSecond(workload.createdAt);
  // The Jobs that Reroll made outlast a record that `kubectl replace` strips.
  const restarts = record?.restarts?.map(({ at }) => at) ?? children().runs.map((run) => endOfSecond(run.createdAt));
  return Math.max(createdAt, endOfSecond(workload.status.lastScheduleTime), ...restarts);
}
