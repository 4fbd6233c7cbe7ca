// Finds a peer, meaning a Reloader or Wave, in the cluster, and reads its arguments and environment.
import * as z from 'zod';
import type { ClusterApi } from '../../cluster/api.ts';
import { readSource } from '../../cluster/sources.ts';
import { valueAt } from '../../model/json.ts';
import type { SourceKind } from '../../model/kinds.ts';
import { isObjectName } from '../../model/names.ts';
import { sourceId } from '../../model/source.ts';
import type { Workload } from '../../model/workload.ts';

export type Tool = 'reloader' | 'wave';
export const TOOL_NAMES: Record<Tool, string> = { reloader: 'Reloader', wave: 'Wave' };

export interface Peer {
  tool: Tool;
  namespace: string;
  workload: string;
  image: string;
  args: readonly string[];
  /** May hold secrets, such as a webhook's URL, so it is never printed. */
  env: ReadonlyMap<string, string>;
  /** The sources of its environment that could not be read. */
  unread: readonly string[];
}

const named = z.object({ name: z.string().default('') }).optional();
const keyRef = z.object({ name: z.string().default(''), key: z.string() }).optional();
const fieldRef = z.object({ fieldPath: z.string() }).optional();

const containerSchema = z.object({
  image: z.string().default(''),
  command: z.array(z.string()).default([]),
  args: z.array(z.string()).default([]),
  envFrom: z.array(z.object({ prefix: z.string().default(''), configMapRef: named, secretRef: named })).default([]),
  env: z
    .array(
      z.object({
        name: z.string(),
        value: z.string().default(''),
        valueFrom: z.object({ fieldRef, configMapKeyRef: keyRef, secretKeyRef: keyRef }).optional(),
      }),
    )
    .default([]),
});
type Container = z.output<typeof containerSchema>;

function toolOf({ image, env }: Container): Tool | undefined {
  const repository = image.replace(/@.*|:[^/]*$/g, '');
  if (/(^|\/)(stakater[-_])?reloader(-enterprise|-ubi)?$/.test(repository)) return 'reloader';
  if (env.some(({ name }) => name === 'RELOADER_DEPLOYMENT_NAME')) return 'reloader';
  return /(^|\/)(wave-k8s|pusher)[-/]wave$/.test(repository) ? 'wave' : undefined;
}

/** Expands as the kubelet does: `$(NAME)` is a variable, and `$$` a literal dollar. */
const expand = (text: string, env: Peer['env']) =>
  text.replaceAll(/\$\$|\$\(([^()]*)\)/g, (all, name?: string) => (name === undefined ? '$' : (env.get(name) ?? all)));

async function environmentOf(api: ClusterApi, namespace: string, container: Container) {
  const env = new Map<string, string>();
  const unread = new Set<string>();
  async function dataOf(kind: SourceKind, name = '') {
    const source = isObjectName(name) ? await readSource(api, namespace, { kind, name }) : 'missing';
    if (source === 'forbidden') unread.add(sourceId({ kind, name }));
    return typeof source === 'object' ? source.data : new Map<string, Buffer>();
  }

  for (const { prefix, configMapRef, secretRef } of container.envFrom) {
    const data = await dataOf(secretRef ? 'secret' : 'configmap', (secretRef ?? configMapRef)?.name);
    for (const [key, value] of data) env.set(prefix + key, value.toString());
  }
  for (const { name, value, valueFrom } of container.env) {
    const ref = valueFrom?.secretKeyRef ?? valueFrom?.configMapKeyRef;
    const found = ref && (await dataOf(valueFrom?.secretKeyRef ? 'secret' : 'configmap', ref.name)).get(ref.key);
    if (found) env.set(name, found.toString());
    else if (valueFrom?.fieldRef?.fieldPath === 'metadata.namespace') env.set(name, namespace);
    else if (!valueFrom) env.set(name, expand(value, env));
  }
  return { env, unread: [...unread] };
}

/** The peer that a workload runs, if any. If no image identifies one, the first container is taken to be `assumed`. */
export async function peerIn(api: ClusterApi, workload: Workload, assumed?: Tool): Promise<Peer | undefined> {
  const containers = z.array(containerSchema).parse(valueAt(workload.rawTemplate, ['spec', 'containers']));
  const container = containers.find(toolOf) ?? containers[0];
  const tool = assumed ?? (container && toolOf(container));
  if (!container || !tool) return undefined;
  const { namespace, id } = workload;
  const { env, unread } = await environmentOf(api, namespace, container);
  const args = [...container.command.slice(1), ...container.args].map((arg) => expand(arg, env));
  return { tool, namespace, workload: id, image: container.image, args, env, unread };
}
