import { hash } from 'node:crypto';
import type { CoreV1Event, V1ObjectReference } from '@kubernetes/client-node';
import type { ClusterApi } from '../cluster/api.ts';
import { hasStatus } from '../cluster/errors.ts';
import { pathOf } from '../cluster/paths.ts';
import { formatTime, MINUTE } from '../model/duration.ts';
import type { Serialized } from '../model/json.ts';
import { apiVersionOf, EVENTS } from '../model/kinds.ts';
import type { Namespace } from '../model/metadata.ts';
import { FIELD_MANAGER } from '../model/names.ts';
import { EVENT_REASONS, type Event } from '../model/verdict.ts';
import type { Workload } from '../model/workload.ts';

export type Involved = Required<Pick<V1ObjectReference, 'apiVersion' | 'kind' | 'namespace' | 'name' | 'uid'>>;

export const aboutWorkload = ({ kind, apiKind, namespace, name, uid }: Workload): Involved => ({
  apiVersion: apiVersionOf(kind),
  kind: apiKind,
  namespace,
  name,
  uid,
});

/** Kept inside the namespace, where its users may read it. */
export const aboutNamespace = ({ name, uid }: Namespace): Involved => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  namespace: name,
  name,
  uid,
});

/** Half of the hour for which an API server keeps an Event. */
const REPEAT_AFTER = 30 * MINUTE;
const MAX_REMEMBERED = 10_000;
/** Saves the request for a warning that has no record to remember it. */
const posted = new Map<string, number>();

/** The name follows from the event, so a repeat is refused. Gives false for a repeat. */
export async function postEvent(
  api: ClusterApi,
  about: Involved,
  event: Event,
  signal?: AbortSignal,
): Promise<boolean> {
  const { reason, message, occasion } = event;
  const id = hash('sha256', JSON.stringify([about.uid, reason, occasion === undefined ? message : '', occasion])).slice(
    0,
    16,
  );
  if (Date.now() - (posted.get(id) ?? 0) < REPEAT_AFTER) return false;
  const at = formatTime(api.now());
  const body: Serialized<CoreV1Event> = {
    metadata: { name: `${about.name.slice(0, 200).replace(/[-.]+$/, '')}.${id}` },
    involvedObject: about,
    type: EVENT_REASONS[reason],
    reason,
    message: message.slice(0, 1000),
    source: { component: FIELD_MANAGER },
    reportingComponent: FIELD_MANAGER,
    firstTimestamp: at,
    lastTimestamp: at,
    count: 1,
  };
  const created = await api
    .request({ method: 'POST', path: pathOf(EVENTS, about.namespace), body, discard: true, signal })
    .then(
      () => true,
      (error: unknown) => {
        if (!hasStatus(error, 409)) throw error;
        return false;
      },
    );
  if (posted.size >= MAX_REMEMBERED) posted.clear();
  if (occasion === undefined) posted.set(id, Date.now());
  return created;
}
