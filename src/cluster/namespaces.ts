import { NAMESPACES } from '../model/kinds.ts';
import { toNamespace, type Namespace } from '../model/metadata.ts';
import { SYSTEM_NAMESPACE } from '../model/names.ts';
import type { Settings } from '../model/settings.ts';
import type { ClusterApi } from './api.ts';
import { unlessMissing } from './errors.ts';
import { list } from './list.ts';
import { pathOf } from './paths.ts';

export async function getNamespace(
  api: ClusterApi,
  name: string,
  signal?: AbortSignal,
): Promise<Namespace | undefined> {
  const item = await unlessMissing(api.request({ path: pathOf(NAMESPACES, undefined, name), signal }));
  return item === undefined ? undefined : toNamespace(item);
}

async function getEach(api: ClusterApi, names: readonly string[], signal: AbortSignal | undefined) {
  const found = await Promise.all(names.map((name) => getNamespace(api, name, signal)));
  return found.filter((namespace) => namespace !== undefined);
}

/** Reads a namespace and `reroll-system`, in one request unless the settings leave us no permission to list. */
export async function readNamespace(api: ClusterApi, name: string, settings: Settings, signal?: AbortSignal) {
  const names = [name, SYSTEM_NAMESPACE];
  const labelSelector = `kubernetes.io/metadata.name in (${names.join(',')})`;
  const found =
    settings.namespaces.length > 0
      ? await getEach(api, names, signal)
      : await list(api, { path: pathOf(NAMESPACES), labelSelector, signal }, toNamespace);
  return {
    namespace: found.find((one) => one.name === name),
    system: found.find((one) => one.name === SYSTEM_NAMESPACE),
  };
}

/** The ones that the `namespaces` setting names, or else all. */
export function listNamespaces(api: ClusterApi, settings: Settings, signal?: AbortSignal): Promise<Namespace[]> {
  return settings.namespaces.length > 0
    ? getEach(api, settings.namespaces, signal)
    : list(api, { path: pathOf(NAMESPACES), signal }, toNamespace);
}
