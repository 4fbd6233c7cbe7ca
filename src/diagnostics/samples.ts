// Picks the workloads on which dry runs are made.
import type { ClusterApi } from '../cluster/api.ts';
import type { WorkloadConfig } from '../decision/queries.ts';
import { isConfined } from '../install/admission.ts';
import { resourceName, type Kind } from '../model/kinds.ts';
import type { Settings } from '../model/settings.ts';
import { listManaged } from '../reconcile/list-managed.ts';

/** A workload without its object, so that thousands fit in memory. */
export interface Sample {
  kind: Kind;
  namespace: string;
  name: string;
  /** As kubectl takes it: `deployment/web`. */
  id: string;
  config: Pick<WorkloadConfig, 'options' | 'selection' | 'watches' | 'managed'>;
  changedAt: number;
}

export interface Samples {
  /** One managed workload of each kind in each namespace. */
  restarts: Sample[];
  /** One workload of each kind, managed or not, in a namespace where the update policy should refuse. */
  confined: Sample[];
}

function sampleOf({ workload, options, selection, watches, managed }: WorkloadConfig): Sample {
  const { kind, namespace, name, id, lastChange, createdAt } = workload;
  const config = { options, selection, watches, managed };
  return { kind, namespace, name, id, config, changedAt: lastChange?.at ?? createdAt };
}

const hasStamp = ({ config }: Sample) => config.managed && config.options.strategy !== 'evict';

/** A webhook has most to change on the workload that has gone longest without a write, and often only with a stamp. */
const isBetter = (one: Sample, other: Sample) =>
  hasStamp(one) === hasStamp(other) ? one.changedAt < other.changedAt : hasStamp(one);

function keepBest(best: Map<string, Sample>, key: string, sample: Sample): void {
  const kept = best.get(key);
  if (!kept || isBetter(sample, kept)) best.set(key, sample);
}

const inOrder = (best: Map<string, Sample>): Sample[] =>
  [...best].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, sample]) => sample);

export async function takeSamples(api: ClusterApi, settings: Settings, signal: AbortSignal): Promise<Samples> {
  const restarts = new Map<string, Sample>();
  const confined = new Map<string, Sample>();
  const consider = (config: WorkloadConfig): undefined => {
    if (config.workload.deleting || !config.workload.template) return;
    const sample = sampleOf(config);
    const kind = resourceName(sample.kind);
    if (config.managed) keepBest(restarts, `${sample.namespace} ${kind}`, sample);
    if (isConfined(settings, sample.namespace)) keepBest(confined, kind, sample);
  };
  await listManaged(api, settings, consider, signal);
  return { restarts: inOrder(restarts), confined: inOrder(confined) };
}
