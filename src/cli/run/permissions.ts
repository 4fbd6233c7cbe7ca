import type { ClusterApi } from '../../cluster/api.ts';
import { orForbidden } from '../../cluster/errors.ts';
import { readKey } from '../../cluster/key.ts';
import { getNamespace } from '../../cluster/namespaces.ts';
import { describePermissions, missingOf, permissionsFor, type Permission } from '../../diagnostics/permissions.ts';
import { EVENTS, LEASES, NAMESPACES, SOURCES } from '../../model/kinds.ts';
import { SYSTEM_NAMESPACE } from '../../model/names.ts';
import type { Settings } from '../../model/settings.ts';

const CREATE_NAMESPACE: Permission = {
  verb: 'create',
  group: NAMESPACES.group,
  resource: NAMESPACES.resource,
  name: undefined,
  namespace: undefined,
};

/** What `connect` grants, less what it grants only in case the settings change or the key is deleted. */
function neededFor(settings: Settings, lacks: { namespace: boolean; key: boolean }): Permission[] {
  const needed = permissionsFor(settings).filter(({ verb, resource, namespace }) => {
    if (namespace !== SYSTEM_NAMESPACE) return true;
    if (resource === LEASES.resource) return settings.maxConcurrentRollouts !== undefined;
    if (resource === SOURCES.secret.resource && verb === 'create') return lacks.key;
    return resource !== EVENTS.resource;
  });
  return lacks.namespace ? [CREATE_NAMESPACE, ...needed] : needed;
}

/** Each as a line such as `list/watch secrets in shop`. It changes nothing. */
export async function missingPermissions(api: ClusterApi, settings: Settings, signal: AbortSignal): Promise<string[]> {
  const [system, key] = await Promise.all([
    orForbidden(getNamespace(api, SYSTEM_NAMESPACE, signal)),
    orForbidden(readKey(api, signal)),
  ]);
  const lacks = { namespace: system === undefined, key: system === undefined || key === undefined };
  return describePermissions(await missingOf(api, neededFor(settings, lacks), signal));
}
