import * as z from 'zod';
import { formatTime } from '../../model/duration.ts';
import { podSpecSchema, SAW, type Saw } from './pod-config.ts';

const strings = z.record(z.string(), z.string()).default({});
/** How the DaemonSet controller names a pod's node. */
const terms = z.array(z.object({ matchFields: z.array(z.object({ values: z.array(z.string()) })).optional() }));
const required = z.object({ nodeSelectorTerms: terms }).optional();

export const podSchema = z.object({
  metadata: z.object({
    namespace: z.string(),
    name: z.string(),
    uid: z.string(),
    labels: strings,
    creationTimestamp: z.string(),
    deletionTimestamp: z.string().optional(),
    deletionGracePeriodSeconds: z.number().optional(),
  }),
  spec: podSpecSchema.extend({
    nodeName: z.string().optional(),
    restartPolicy: z.string().optional(),
    affinity: z
      .object({ nodeAffinity: z.object({ requiredDuringSchedulingIgnoredDuringExecution: required }).optional() })
      .optional(),
  }),
  status: z.object({ phase: z.string().optional() }),
});

export type Pod = z.output<typeof podSchema>;

export const wantedNode = ({ spec }: Pod): string | undefined =>
  spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms[0]?.matchFields?.[0]
    ?.values[0];

/** The patch of `pods/status` that starts a pod. One that does not restart, as a Job's, is done at once. */
export function startedPatch({ metadata, spec }: Pod, saw: Saw, healthy: boolean, now: number) {
  const startedAt = formatTime(now);
  const done = healthy && spec.restartPolicy !== 'Always';
  const ready = healthy && !done;
  const conditions = Object.entries({ PodScheduled: true, Initialized: true, ContainersReady: ready, Ready: ready });
  const state = done
    ? { terminated: { exitCode: 0, reason: 'Completed', startedAt, finishedAt: startedAt } }
    : { running: { startedAt } };
  return {
    // The uid stops this patch from applying to a StatefulSet's next pod of the same name.
    metadata: { uid: metadata.uid, annotations: { [SAW]: JSON.stringify(saw) } },
    status: {
      phase: done ? 'Succeeded' : 'Running',
      startTime: startedAt,
      conditions: conditions.map(([type, met]) => ({
        type,
        status: met ? 'True' : 'False',
        lastTransitionTime: startedAt,
      })),
      containerStatuses: spec.containers.map(({ name, image }) => ({
        name,
        image,
        imageID: '',
        ready,
        started: !done,
        restartCount: 0,
        state,
      })),
    },
  };
}
