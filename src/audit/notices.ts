import {
  KINDS,
  kindsOf,
  NAMESPACES,
  resourceName,
  SOURCE_KINDS,
  SOURCES,
  withReferencedDeployments,
} from '../model/kinds.ts';
import { FIELD_MANAGER, HEARTBEAT, isNamespaceName, isObjectName, SYSTEM_NAMESPACE } from '../model/names.ts';
import { NOTICE_VERSION as version, type Notice, type Write } from '../model/notice.ts';
import { coversNamespace, ignoresSource } from '../model/scope.ts';
import type { Settings } from '../model/settings.ts';
import { managerOf, readEvent, userOf, type WriteEvent } from './event.ts';
import { isBefore, Writes } from './writes.ts';

export interface Digest {
  notices: Notice[];
  /** How many events could not be read. */
  skipped: number;
  /** Seconds from the heartbeat's write to now, if it is in the batch. */
  feedLag?: number;
}

const SOURCE_OF = new Map(SOURCE_KINDS.map((kind) => [resourceName(SOURCES[kind]), kind]));
const JOBS = resourceName(KINDS.Job);

const writeOf = (event: WriteEvent, resource: string): Write => ({
  resource,
  name: event.objectRef.name || undefined,
  // Server-side apply creates with the verb `patch`.
  verb: event.responseStatus.code === 201 ? 'create' : event.verb,
  at: event.stageTimestamp,
  user: userOf(event),
  manager: managerOf(event),
});

/** Answering these would make a loop. */
const isOurOwn = ({ manager, verb, resource }: Write): boolean =>
  manager === FIELD_MANAGER && (verb === 'patch' || (verb === 'create' && resource === JOBS));

/** Turns a batch of audit events into notices: one for each namespace with a write that matters. */
export function digest(items: readonly unknown[], cluster: string, settings: Settings, now: number): Digest {
  const workloads = new Set(withReferencedDeployments(kindsOf(settings)).map(resourceName));
  const namespaces = new Map<string, Writes>();
  const shared = new Writes();
  let heartbeat: string | undefined;
  let wholeCluster = false;
  let skipped = 0;

  function add(namespace: string, write: Write): void {
    if (!coversNamespace(settings, namespace)) return;
    const writes = namespaces.get(namespace) ?? new Writes();
    namespaces.set(namespace, writes);
    writes.add(write);
  }

  function take(event: WriteEvent): void {
    const { apiGroup: group = '', namespace, name } = event.objectRef;
    const resource = resourceName({ group, resource: event.objectRef.resource });
    const source = SOURCE_OF.get(resource);

    if (resource === NAMESPACES.resource) {
      // The annotations of reroll-system hold and release the cluster.
      if (name === SYSTEM_NAMESPACE) wholeCluster = true;
      else if (name && isNamespaceName(name)) add(name, writeOf(event, resource));
      else if (name) skipped++;
    } else if (source === undefined && !workloads.has(resource)) {
      return;
    } else if (namespace === undefined || (name && !isObjectName(name))) {
      skipped++;
    } else if (namespace === SYSTEM_NAMESPACE) {
      const beats = source === 'configmap' && name === HEARTBEAT && event.verb !== 'delete';
      if (beats && (heartbeat === undefined || isBefore(heartbeat, event.stageTimestamp))) {
        heartbeat = event.stageTimestamp;
      }
    } else if (source === undefined) {
      const write = writeOf(event, resource);
      if (!isOurOwn(write)) add(namespace, write);
    } else if (!ignoresSource(settings, source, name ?? '')) {
      const write = writeOf(event, resource);
      add(namespace, write);
      if (settings.sharedNamespaces.includes(namespace)) shared.add({ ...write, namespace });
    }
  }

  for (const item of items) {
    const event = readEvent(item);
    if (event === 'unreadable') skipped++;
    else if (event !== 'no write') take(event);
  }

  const notices: Notice[] = [];
  for (const [namespace, all] of namespaces) {
    for (const writes of all.lists()) notices.push({ version, scope: 'namespace', cluster, namespace, writes });
  }
  for (const writes of shared.lists()) notices.push({ version, scope: 'cluster', cluster, writes });
  if (wholeCluster) notices.push({ version, scope: 'cluster', cluster, writes: [] });
  if (heartbeat === undefined) return { notices, skipped };

  const receivedAt = new Date(now).toISOString();
  notices.push({ version, scope: 'cluster', cluster, writes: [], heartbeat: { at: heartbeat, receivedAt } });
  return { notices, skipped, feedLag: Math.max(0, now - Date.parse(heartbeat)) / 1000 };
}
