// The drill's checks. Each returns one line per violation. None shares code with Reroll's decision logic.
import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { noted, type Saw } from '../../src/local/nodes/pod-config.ts';
import type { Found, SourceWrite } from './evidence.ts';
import { changes, nameOf, partOf, type Data, type Edit, type Workload } from './plan.ts';

/** The config that a pod would have if it started after the last edit. */
function lastConfig({ reads }: Workload): Saw {
  return Object.fromEntries(
    reads.map(({ source: { kind, name, versions }, key }) => {
      const read = Object.entries(versions.at(-1) ?? {}).filter(([one]) => (key ?? one) === one);
      return [`${kind}/${name}`, Object.fromEntries(read.map(([one, value]) => [one, noted(kind, value)]))];
    }),
  );
}

export function stalePods(found: readonly Found[]): string[] {
  return found.flatMap(({ workload, pods }) => {
    if (pods.length === 0) return [`${nameOf(workload)} has no pod`];
    const wanted = lastConfig(workload);
    return pods
      .filter((saw) => !isDeepStrictEqual(saw, wanted))
      .map((saw) => `${nameOf(workload)} has a pod that saw ${JSON.stringify(saw)}, not ${JSON.stringify(wanted)}`);
  });
}

/** The `env-vars` stamp, which identifies the version of a source for which a revision was made. */
export function stampOf(data: Data): string {
  const entries = Object.entries(data).map((entry) => entry.join('='));
  return hash('sha1', entries.sort().join(';'));
}

export const rolloutsOf = ({ revisions }: Found): number => (revisions.at(-1)?.number ?? 1) - 1;

/**
 * A count of edits would leave room for a needless rollout wherever two edits made one. So each rollout must be to
 * later values of the keys that the workload reads than the revision before it had.
 */
export function needlessRollouts(found: readonly Found[]): string[] {
  return found.flatMap((one) => {
    const { workload, revisions } = one;
    const justified = new Set<number>();
    for (const read of workload.reads) {
      const { versions } = read.source;
      const stamps = versions.map(stampOf);
      let last = 0;
      for (const { number, values } of revisions) {
        const version = stamps.findIndex((stamp) => values.includes(stamp));
        if (version <= last) continue;
        if (partOf(read, versions[version] ?? {}) !== partOf(read, versions[last] ?? {})) justified.add(number);
        last = version;
      }
    }
    const rollouts = Array.from({ length: rolloutsOf(one) }, (_, at) => at + 2);
    return rollouts
      .filter((number) => !justified.has(number))
      .map((number) => `${nameOf(workload)} rolled to revision ${number} with no change`);
  });
}

const hasWriteSince = (writes: readonly SourceWrite[], source: string, since: number): boolean =>
  writes.some((write) => write.source === source && write.at >= since);

/** Accepted writes that were not queued before ingest responded. A later write of the same source counts instead. */
export const unqueuedWrites = (accepted: readonly SourceWrite[], queued: readonly SourceWrite[]): string[] =>
  accepted
    .filter(
      ({ source, at, takenAt }) =>
        !hasWriteSince(
          queued.filter((write) => write.takenAt <= takenAt),
          source,
          at,
        ),
    )
    .map(({ source, at }) => `ingest accepted a write to ${source} at ${new Date(at).toISOString()}, and queued none`);

/** The workloads that need no sweep: ingest accepted their last change, or a later write to one of their sources. */
export function notifiedWorkloads(
  found: readonly Found[],
  sentAt: ReadonlyMap<Edit, number>,
  accepted: readonly SourceWrite[],
) {
  const edits = [...sentAt];
  return found.filter(({ workload }) => {
    const [, since] = edits.findLast(([edit]) => changes(edit, workload)) ?? [];
    return since !== undefined && workload.reads.some(({ source }) => hasWriteSince(accepted, nameOf(source), since));
  });
}
