// What `reroll wait` reads while it waits. Pods only add detail, so it does without the right to them.
import pMap from 'p-map';
import type { ClusterApi } from '../../cluster/api.ts';
import { readChildren } from '../../cluster/children.ts';
import { orForbidden } from '../../cluster/errors.ts';
import { list } from '../../cluster/list.ts';
import { pathOf } from '../../cluster/paths.ts';
import { getWorkload } from '../../cluster/workloads.ts';
import type { Pod } from '../../model/children.ts';
import { withReferencedDeployments } from '../../model/kinds.ts';
import { joinWorkloadRefs, toWorkload, type Workload } from '../../model/workload.ts';

/** For more workloads than this, a list of each kind costs less than a request for each. */
const MOST_BY_NAME = 10;
const READS_AT_ONCE = 10;

/** The workloads as they are now, by id. */
export async function readAgain(api: ClusterApi, workloads: readonly Workload[]): Promise<Map<string, Workload>> {
  const byName = () =>
    pMap(workloads, ({ kind, namespace, name }) => getWorkload(api, kind, namespace, name), {
      concurrency: READS_AT_ONCE,
    });
  async function byKind() {
    const kinds = withReferencedDeployments([...new Set(workloads.map(({ kind }) => kind))]);
    const lists = kinds.map((kind) =>
      list(api, { path: pathOf(kind, workloads[0]?.namespace) }, (item) => toWorkload(kind, item)),
    );
    return joinWorkloadRefs((await Promise.all(lists)).flat());
  }
  const listed = workloads.length > MOST_BY_NAME ? await orForbidden(byKind()) : 'forbidden';
  const found = listed === 'forbidden' ? await byName() : listed;
  return new Map(found.flatMap((workload) => (workload && !workload.deleting ? [[workload.id, workload]] : [])));
}

/** By the workload's uid. Empty without the permission. */
export async function readPods(api: ClusterApi, workloads: readonly Workload[]): Promise<Map<string, readonly Pod[]>> {
  const reading = { api, namespace: workloads[0]?.namespace ?? '', workloads, signal: undefined };
  const children = await orForbidden(readChildren(reading, workloads));
  return new Map(children === 'forbidden' ? [] : children.map(([uid, { pods }]) => [uid, pods]));
}
