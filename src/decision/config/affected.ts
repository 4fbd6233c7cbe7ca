// Which workloads a pass decides on. Leaving the rest alone is what keeps one edit to a few requests.
import { isCalled, SOURCE_KINDS, SOURCES } from '../../model/kinds.ts';
import { memo } from '../../model/memo.ts';
import { stateOf } from '../../model/record.ts';
import type { Settings } from '../../model/settings.ts';
import type { Snapshot, Trigger } from '../../model/snapshot.ts';
import { sourceId } from '../../model/source.ts';
import { hasRecordedTemplate, ownRecord } from '../../model/workload-record.ts';
import type { Workload } from '../../model/workload.ts';
import { writesToSource, writesToWorkload } from './notices.ts';
import type { Options } from './options.ts';
import { isListed } from './watches.ts';
import { configOfWorkload, isOfInterest, type WorkloadConfig } from './workload-config.ts';

const byName = memo((workloads: readonly Workload[]) => Map.groupBy(workloads, ({ name }) => name));

export const findWorkload = (workloads: readonly Workload[], named: Options['after'][number]): Workload | undefined =>
  byName(workloads)
    .get(named.name)
    ?.find(({ kind, deleting }) => !deleting && isCalled(kind, named.kind));

/** Whether the notices name a source that it watches or references. */
export function hasSourceNotice({ selection, watches, references }: WorkloadConfig, trigger: Trigger): boolean {
  if ([...watches, ...references].some((source) => writesToSource(trigger, sourceId(source)).length > 0)) return true;
  return SOURCE_KINDS.some(
    (kind) =>
      selection.rules[kind].patterns.length > 0 &&
      trigger.writes.some(
        ({ resource, name = '' }) => resource === SOURCES[kind].resource && isListed(selection.rules[kind], name),
      ),
  );
}

function isAffected(config: WorkloadConfig, trigger: Trigger): boolean {
  const { workload } = config;
  const record = ownRecord(workload);
  if (!record || stateOf(record) !== 'idle') return true;
  const named = [workload, workload.target].some((one) => writesToWorkload(trigger, one).length > 0);
  return named || hasSourceNotice(config, trigger) || !hasRecordedTemplate(workload);
}

function findAffected(snapshot: Snapshot, settings: Settings): WorkloadConfig[] {
  const configs = snapshot.workloads
    .map((workload) => configOfWorkload(workload, snapshot, settings))
    .filter(isOfInterest);
  if (snapshot.trigger.everything) return configs;
  const byWorkload = new Map(configs.map((config) => [config.workload, config]));
  const affected = new Set(configs.filter((config) => isAffected(config, snapshot.trigger)));
  // One that it comes `after` may need a restart whose notice has not arrived.
  for (const { options } of affected) {
    for (const named of options.after) {
      const workload = findWorkload(snapshot.workloads, named);
      const predecessor = workload && byWorkload.get(workload);
      if (predecessor) affected.add(predecessor);
    }
  }
  return configs.filter((config) => affected.has(config));
}

const found = new WeakMap<Snapshot['workloads'], { inputs: readonly unknown[]; configs: readonly WorkloadConfig[] }>();

export function affectedWorkloads(snapshot: Snapshot, settings: Settings): readonly WorkloadConfig[] {
  // A pass decides again after each read, and most reads change none of these.
  const { workloads, namespace, trigger, names } = snapshot;
  const inputs = [namespace, trigger, settings, ...SOURCE_KINDS.map((kind) => names[kind])];
  const last = found.get(workloads);
  if (last?.inputs.every((input, at) => input === inputs[at])) return last.configs;
  const configs = findAffected(snapshot, settings);
  found.set(workloads, { inputs, configs });
  return configs;
}
