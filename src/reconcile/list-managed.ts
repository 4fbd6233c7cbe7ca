import pMap from 'p-map';
import type { ClusterApi } from '../cluster/api.ts';
import { listNamespaces } from '../cluster/namespaces.ts';
import { listKinds, type Listed } from '../cluster/workloads.ts';
import { configOfWorkload, type WorkloadConfig } from '../decision/queries.ts';
import { kindsOf } from '../model/kinds.ts';
import { isInScope } from '../model/scope.ts';
import type { Settings } from '../model/settings.ts';
import { NO_NOTICE } from '../model/snapshot.ts';
import type { Workload } from '../model/workload.ts';

const NAMESPACES_AT_ONCE = 4;

/** Goes through a cluster's workloads page by page, reading no source, and keeps what `pick` returns. */
export async function listManaged<T>(
  api: ClusterApi,
  settings: Settings,
  pick: (config: WorkloadConfig) => T | undefined,
  signal?: AbortSignal,
): Promise<Pick<Listed<T>, 'items' | 'problems'>> {
  const inScope = (await listNamespaces(api, settings, signal)).filter((one) => isInScope(settings, one));
  const namespaces = new Map(inScope.map((namespace) => [namespace.name, namespace]));
  const pickInScope = (workload: Workload) => {
    const namespace = namespaces.get(workload.namespace);
    return namespace && pick(configOfWorkload(workload, { namespace, names: {}, trigger: NO_NOTICE }, settings));
  };
  const scopes = settings.namespaces.length > 0 ? [...namespaces.keys()] : [undefined];
  const lists = await pMap(scopes, (scope) => listKinds(api, kindsOf(settings), scope, pickInScope, signal), {
    concurrency: NAMESPACES_AT_ONCE,
  });
  return {
    items: lists.flatMap(({ items }) => items),
    problems: [...new Set(lists.flatMap(({ problems }) => problems))],
  };
}
