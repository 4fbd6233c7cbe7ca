import * as z from 'zod';
import { lenient } from './metadata.ts';

/** A container's own messages are left out, since they can quote its environment. */
export type PodProblem =
  | { is: 'unscheduled'; message: string }
  | { is: 'container'; name: string; reason: string | undefined; exit: Exit | undefined };

const text = lenient(z.string());
const exitSchema = z.object({ exitCode: z.number(), reason: text });
type Exit = z.output<typeof exitSchema>;

const state = z.object({ waiting: lenient(z.object({ reason: text })), terminated: lenient(exitSchema) }).prefault({});
const containers = z.array(z.object({ name: z.string(), ready: z.boolean(), state, lastState: state })).catch([]);

const podSchema = z.object({
  status: z
    .object({
      conditions: z.array(z.object({ type: z.string(), status: z.string(), message: text })).catch([]),
      initContainerStatuses: containers,
      containerStatuses: containers,
    })
    .optional(),
});

export function problemOf(pod: unknown): PodProblem | undefined {
  const { status } = podSchema.parse(pod);
  if (!status) return undefined;
  const unscheduled = status.conditions.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  if (unscheduled) return { is: 'unscheduled', message: unscheduled.message ?? '' };
  // An init container counts as ready once it has succeeded.
  const container = [...status.initContainerStatuses, ...status.containerStatuses].find(({ ready }) => !ready);
  if (!container) return undefined;
  const { name, state, lastState } = container;
  return { is: 'container', name, reason: state.waiting?.reason, exit: state.terminated ?? lastState.terminated };
}
