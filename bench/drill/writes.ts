// The plan's objects, written as their owners would write them.
import pMap from 'p-map';
import * as z from 'zod';
import type { ClusterApi } from '../../src/cluster/api.ts';
import { unlessMissing } from '../../src/cluster/errors.ts';
import { pathOf } from '../../src/cluster/paths.ts';
import { applyObject } from '../../src/local/administrator.ts';
import { KINDS, NAMESPACES, SOURCES } from '../../src/model/kinds.ts';
import type { Data, Edit, Plan, Read, Source, Workload } from './plan.ts';

export type ApiOf = (cluster: string) => ClusterApi;

export interface Made {
  edit: Edit;
  /** When the new data was sent. */
  sentAt: number;
  /** The source's `resourceVersion` after it. */
  version: number;
}

const writtenSchema = z.object({ metadata: z.object({ resourceVersion: z.coerce.number() }) });

const AT_ONCE = { concurrency: 4 };

const sourcePath = ({ kind, namespace, name }: Source) => pathOf(SOURCES[kind], namespace, name);

function writeSource(api: ClusterApi, source: Source, data: Data, label?: string) {
  const isSecret = source.kind === 'secret';
  return applyObject(api, sourcePath(source), {
    apiVersion: 'v1',
    kind: isSecret ? 'Secret' : 'ConfigMap',
    metadata: { name: source.name, labels: { label } },
    data: Object.fromEntries(Object.entries(data).map(([key, value]) => [key, isSecret ? btoa(value) : value])),
  });
}

function containerOf(reads: readonly Read[]) {
  const field = ({ kind }: Source) => (kind === 'secret' ? 'secret' : 'configMap');
  return {
    name: 'app',
    image: 'example.com/app:1',
    envFrom: reads.flatMap(({ source, key }) => (key ? [] : [{ [`${field(source)}Ref`]: { name: source.name } }])),
    env: reads.flatMap(({ source, key }) =>
      key ? [{ name: source.name, valueFrom: { [`${field(source)}KeyRef`]: { name: source.name, key } } }] : [],
    ),
  };
}

function manifestOf({ kind, name, reads, eager }: Workload) {
  const labels = { app: name };
  const annotations = { 'reloader.stakater.com/auto': 'true', ...(eager && { 'reroll/quiet-period': '0s' }) };
  const template = { metadata: { labels }, spec: { containers: [containerOf(reads)] } };
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name, annotations },
    // The checks need every revision.
    spec: { revisionHistoryLimit: 1_000_000, selector: { matchLabels: labels }, template },
  };
}

export async function install(apiOf: ApiOf, { sources, workloads }: Plan): Promise<void> {
  const places = new Map(workloads.map((workload) => [`${workload.cluster}/${workload.namespace}`, workload]));
  for (const { cluster, namespace: name } of places.values()) {
    const body = { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
    await applyObject(apiOf(cluster), pathOf(NAMESPACES, undefined, name), body);
  }
  await pMap(sources, (source) => writeSource(apiOf(source.cluster), source, source.versions[0] ?? {}), AT_ONCE);
  await pMap(
    workloads,
    (one) => applyObject(apiOf(one.cluster), pathOf(KINDS[one.kind], one.namespace, one.name), manifestOf(one)),
    AT_ONCE,
  );
}

export async function makeEdit(api: ClusterApi, edit: Edit): Promise<Made> {
  const { source, after, label, recreate } = edit;
  if (recreate) await unlessMissing(api.request({ method: 'DELETE', path: sourcePath(source) }));
  const sentAt = Date.now();
  const { metadata } = writtenSchema.parse(await writeSource(api, source, after, label));
  return { edit, sentAt, version: metadata.resourceVersion };
}
