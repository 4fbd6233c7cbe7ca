import pMap from 'p-map';
import * as z from 'zod';
import type { ClusterApi } from '../cluster/api.ts';
import type { Cluster } from '../fleet/registry.ts';
import { grantsFor } from '../install/rights.ts';
import { resourceName } from '../model/kinds.ts';
import type { Settings } from '../model/settings.ts';
import { listOf } from '../model/words.ts';
import { connectAgain, failed, passed, type Finding } from './finding.ts';

const REVIEWS_AT_ONCE = 16;
const PATH = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';

const reviewSchema = z.object({ status: z.object({ allowed: z.boolean() }) });

export interface Right {
  verb: string;
  group: string;
  resource: string;
  name: string | undefined;
  namespace: string | undefined;
}

const rightsFor = (settings: Settings): Right[] =>
  grantsFor(settings).flatMap(({ namespace, rules }) =>
    rules.flatMap(({ apiGroups: [group = ''], resources, resourceNames = [undefined], verbs }) =>
      resources.flatMap((resource) =>
        resourceNames.flatMap((name) => verbs.map((verb) => ({ verb, group, resource, name, namespace }))),
      ),
    ),
  );

export async function isAllowed(api: ClusterApi, right: Right, signal: AbortSignal): Promise<boolean> {
  const [resource, subresource] = right.resource.split('/');
  const body = { spec: { resourceAttributes: { ...right, resource, subresource } } };
  return reviewSchema.parse(await api.request({ method: 'POST', path: PATH, body, signal })).status.allowed;
}

/** Such as `get/list secrets in shop`. */
function inWords(rights: readonly Right[]): string[] {
  const objectOf = (right: Right) =>
    `${resourceName(right)}${right.name ? `/${right.name}` : ''}${right.namespace ? ` in ${right.namespace}` : ''}`;
  return [...Map.groupBy(rights, objectOf)].map(
    ([object, all]) => `${all.map(({ verb }) => verb).join('/')} ${object}`,
  );
}

/** Asks the API server about each right that `connect` grants under these settings. */
export async function checkRights(api: ClusterApi, { id, settings }: Cluster, signal: AbortSignal): Promise<Finding> {
  const rights = rightsFor(settings);
  const allowed = await pMap(rights, (right) => isAllowed(api, right, signal), { concurrency: REVIEWS_AT_ONCE });
  const missing = rights.filter((_, at) => !allowed[at]);
  if (missing.length === 0) return passed(`all ${rights.length} that the settings need`);
  return failed(`may not ${listOf(inWords(missing))}`, connectAgain(id, 'Bring its RBAC up to the settings'));
}
