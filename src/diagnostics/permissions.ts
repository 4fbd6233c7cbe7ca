import type { V1SelfSubjectAccessReview } from '@kubernetes/client-node';
import pMap from 'p-map';
import * as z from 'zod';
import type { ClusterApi } from '../cluster/api.ts';
import type { Cluster } from '../fleet/registry.ts';
import { grantsFor } from '../install/permissions.ts';
import { resourceName } from '../model/kinds.ts';
import type { Settings } from '../model/settings.ts';
import { listOf } from '../model/words.ts';
import { connectAgain, failed, passed, type Finding } from './finding.ts';

const REVIEWS_AT_ONCE = 16;
const PATH = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';

const reviewSchema = z.object({ status: z.object({ allowed: z.boolean() }) });

export interface Permission {
  verb: string;
  group: string;
  resource: string;
  name: string | undefined;
  namespace: string | undefined;
}

export const permissionsFor = (settings: Settings): Permission[] =>
  grantsFor(settings).flatMap(({ namespace, rules }) =>
    rules.flatMap(({ apiGroups: [group = ''], resources, resourceNames = [undefined], verbs }) =>
      resources.flatMap((resource) =>
        resourceNames.flatMap((name) => verbs.map((verb) => ({ verb, group, resource, name, namespace }))),
      ),
    ),
  );

export async function isAllowed(api: ClusterApi, permission: Permission, signal: AbortSignal): Promise<boolean> {
  const [resource, subresource] = permission.resource.split('/');
  const body: V1SelfSubjectAccessReview = { spec: { resourceAttributes: { ...permission, resource, subresource } } };
  return reviewSchema.parse(await api.request({ method: 'POST', path: PATH, body, signal })).status.allowed;
}

export async function missingOf(
  api: ClusterApi,
  permissions: readonly Permission[],
  signal: AbortSignal,
): Promise<Permission[]> {
  const allowed = await pMap(permissions, (permission) => isAllowed(api, permission, signal), {
    concurrency: REVIEWS_AT_ONCE,
  });
  return permissions.filter((_, at) => !allowed[at]);
}

/** Such as `get/list secrets in shop`. */
export function describePermissions(permissions: readonly Permission[]): string[] {
  const objectOf = (permission: Permission) =>
    `${resourceName(permission)}${permission.name ? `/${permission.name}` : ''}${permission.namespace ? ` in ${permission.namespace}` : ''}`;
  return [...Map.groupBy(permissions, objectOf)].map(
    ([object, all]) => `${[...new Set(all.map(({ verb }) => verb))].join('/')} ${object}`,
  );
}

/** Runs a SelfSubjectAccessReview for each permission that `connect` grants under these settings. */
export async function checkPermissions(
  api: ClusterApi,
  { id, settings }: Cluster,
  signal: AbortSignal,
): Promise<Finding> {
  const permissions = permissionsFor(settings);
  const missing = await missingOf(api, permissions, signal);
  if (missing.length === 0) return passed(`all ${permissions.length} that the settings need`);
  return failed(
    `may not ${listOf(describePermissions(missing))}`,
    connectAgain(id, 'Bring its RBAC up to the settings'),
  );
}
