import { hash, randomUUID } from 'node:crypto';
import { JSON_PATCH } from '../src/cluster/api.ts';
import { pathOf } from '../src/cluster/paths.ts';
import { reloaderVariable } from '../src/decision/queries.ts';
import { openIdentity } from '../src/local/identity.ts';
import type { ControlPlane } from '../src/local/control-plane.ts';
import { pointerTo } from '../src/model/json.ts';
import { KINDS, NAMESPACES, SOURCES } from '../src/model/kinds.ts';
import { FIELD_MANAGER, RECORD, SYSTEM_NAMESPACE, WAVE_HASH } from '../src/model/names.ts';
import { openBareClient, type BareRequest } from './bare-client.ts';
import type { BenchNamespace } from './namespace.ts';

/** A bare client with Reroll's identity, so that its requests meet the same RBAC and admission policy. */
export async function openFloor({ server, certificate, api }: ControlPlane) {
  return openBareClient(server, certificate.ca, await openIdentity(api).token());
}

/** The patch with which Reroll would restart this Deployment, with a record that it wrote on another. */
export function restartOf(
  seen: ReturnType<BenchNamespace['deployments']>[number],
  config: string,
  record: string,
): BareRequest {
  const { namespace, name, resourceVersion } = seen.metadata;
  const variable = { name: reloaderVariable({ kind: 'configmap', name: config }), value: hash('sha1', randomUUID()) };
  const inTemplate = (...path: (string | number)[]) => pointerTo('spec', 'template', ...path);
  const op = seen.template.includes(variable.name) ? 'replace' : 'add';
  return {
    method: 'PATCH',
    path: `${pathOf(KINDS.Deployment, namespace, name)}?fieldManager=${FIELD_MANAGER}`,
    contentType: JSON_PATCH,
    body: JSON.stringify([
      { op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion },
      { op: 'add', path: pointerTo('metadata', 'annotations', RECORD), value: record },
      { op, path: inTemplate('spec', 'containers', 0, 'env', 1), value: variable },
      { op: 'add', path: inTemplate('metadata', 'annotations', WAVE_HASH), value: hash('sha256', variable.value) },
    ]),
  };
}

/** What any pass must read: the namespace and its workloads side by side, and then the source. */
export function readsOf(namespace: string, config: string): BareRequest[][] {
  const labelSelector = `kubernetes.io/metadata.name in (${namespace},${SYSTEM_NAMESPACE})`;
  return [
    [
      { path: `${pathOf(NAMESPACES)}?${new URLSearchParams({ labelSelector }).toString()}` },
      ...[KINDS.Deployment, KINDS.StatefulSet, KINDS.DaemonSet].map((kind) => ({ path: pathOf(kind, namespace) })),
    ],
    [{ path: pathOf(SOURCES.configmap, namespace, config) }],
  ];
}

export function recordIn(ns: BenchNamespace, name = 'app-0'): string {
  const record = ns.deployments().find(({ metadata }) => metadata.name === name)?.record;
  if (record === undefined) throw new Error(`Reroll left no record on ${name} in ${ns.namespace}`);
  return record;
}
