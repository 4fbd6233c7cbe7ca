import * as z from 'zod';
import type { ClusterApi } from '../cluster/api.ts';
import { unlessMissing } from '../cluster/errors.ts';
import { manifest, objectPath, type Manifest } from '../install/manifest.ts';
import { clusterObjects, withClusterId } from '../install/objects.ts';
import { SERVICE_ACCOUNT } from '../install/subject.ts';
import { SYSTEM_NAMESPACE } from '../model/names.ts';
import type { Settings } from '../model/settings.ts';
import { applyObject } from './administrator.ts';

const YEAR_IN_SECONDS = 365 * 24 * 3600;
const tokenReply = z.object({ status: z.object({ token: z.string() }) });
const links = z.object({
  roleRef: z.looseObject({ name: z.string() }).optional(),
  spec: z.looseObject({ policyName: z.string() }).optional().catch(undefined),
});

/** Renames an object with a suffix, so that several identities can exist in one cluster. */
function withSuffix(object: Manifest, suffix: string): Manifest {
  if (object.kind === 'ServiceAccount') return object;
  const { roleRef, spec } = links.parse(object);
  return {
    ...object,
    metadata: { ...object.metadata, name: object.metadata.name + suffix },
    ...(roleRef && { roleRef: { ...roleRef, name: roleRef.name + suffix } }),
    ...(spec && { spec: { ...spec, policyName: spec.policyName + suffix } }),
  };
}

export type Identity = ReturnType<typeof openIdentity>;

/** Reroll's service account in one cluster, with the RBAC and admission policies that we ship. */
export function openIdentity(api: ClusterApi, suffix = '') {
  const subject = { ...SERVICE_ACCOUNT, name: SERVICE_ACCOUNT.name + suffix };
  let installed: Manifest[] = [];

  async function replaceWith(objects: Manifest[]): Promise<void> {
    for (const object of objects) await applyObject(api, objectPath(object), object);
    const kept = new Set(objects.map(objectPath));
    const outdated = installed.filter((object) => !kept.has(objectPath(object)));
    for (const object of outdated.reverse())
      await unlessMissing(api.request({ method: 'DELETE', path: objectPath(object) }));
    installed = objects;
  }

  return {
    async grant(id: string, settings: Settings): Promise<void> {
      const { namespaces = [], others = [] } = Object.groupBy(clusterObjects(settings, subject), ({ kind }) =>
        kind === 'Namespace' ? 'namespaces' : 'others',
      );
      // A Role needs its namespace, and a new control plane has none of those that the settings name.
      const named = [...settings.namespaces, ...settings.sharedNamespaces].map((name) =>
        manifest('Namespace', { name }),
      );
      for (const namespace of [...namespaces, ...named]) {
        // Even a write that changes nothing would make a notice.
        const path = objectPath(namespace);
        if (!(await unlessMissing(api.request({ path })))) await applyObject(api, path, namespace);
      }
      await replaceWith(others.map((object) => withSuffix(withClusterId(id, object), suffix)));
    },
    revoke: () => replaceWith([]),
    async token(): Promise<string> {
      const path = `/api/v1/namespaces/${SYSTEM_NAMESPACE}/serviceaccounts/${subject.name}/token`;
      const reply = await api.request({ method: 'POST', path, body: { spec: { expirationSeconds: YEAR_IN_SECONDS } } });
      return tokenReply.parse(reply).status.token;
    },
  };
}
