// A change that has broken one workload goes no further in its namespace.
import type { Rollout } from '../../model/record.ts';
import { valueOfKeys } from '../drift/observed-source.ts';
import type { Status } from '../status.ts';
import type { WorkloadState } from '../workload-state.ts';

type Changes = Rollout['sources'];

/** Names each due change by the whole source, so that workloads which read other keys of it know it for the same. */
const changesOf = ({ context, drift }: WorkloadState): [string, string][] =>
  drift.due.map(({ id, observed }) => [id, valueOfKeys(context.snapshot, observed.watch, undefined).fingerprint]);

/** A workload that was unhealthy before its restart says nothing about the change by failing. */
const brokenBy = (rollout: Rollout | undefined): Changes => ({
  ...rollout?.broken,
  ...(rollout?.failed && rollout.baseline !== 'unhealthy' && rollout.sources),
});

export const hasFailed = ({ progress: { rollout } }: WorkloadState): boolean => !!(rollout?.failed ?? rollout?.broken);

/** What a new rollout is for. It takes over the changes of an unfinished one, which have yet to prove themselves. */
export function changesToRoll(state: WorkloadState): Pick<Rollout, 'sources' | 'broken'> {
  const { rollout } = state.progress;
  const others = new Set(state.drift.sources.map(({ id }) => id)).difference(
    new Set(state.drift.due.map(({ id }) => id)),
  );
  const unchanged = (changes: Changes = {}) => Object.entries(changes).filter(([id]) => others.has(id));
  const broken = unchanged(brokenBy(rollout));
  return {
    sources: Object.fromEntries([...changesOf(state), ...(rollout?.failed ? [] : unchanged(rollout?.sources))]),
    broken: broken.length > 0 ? Object.fromEntries(broken) : undefined,
  };
}

export function waitForFailure(state: WorkloadState, failed: readonly WorkloadState[]): Status | undefined {
  const changes = failed.length > 0 ? changesOf(state) : [];
  for (const other of failed.filter((one) => one !== state)) {
    const broken = brokenBy(other.progress.rollout);
    const [source] = changes.find(([id, change]) => broken[id] === change) ?? [];
    if (source !== undefined) return { reason: 'blocked', by: other.context.workload, source, why: 'failed' };
  }
  return undefined;
}
