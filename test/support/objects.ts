// Builders of sources and workloads. They leave out the namespace, which `apply` fills in.
import { RECORD } from '../../src/model/names.ts';

export const AUTO = { 'reloader.stakater.com/auto': 'true' };

export const configMap = (name, data, { annotations, labels, ...fields } = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, annotations, labels },
  data,
  ...fields,
});

export const encoded = (data) =>
  Object.fromEntries(
    Object.entries(data).map(([key, value]) => [key, value === null ? null : Buffer.from(value).toString('base64')]),
  );

/** Takes plain values. */
export const secret = (name, data, more) => ({ ...configMap(name, encoded(data), more), kind: 'Secret' });

/** Ways to read a source, for a workload's `reads`. A source by itself there stands for `envFrom(source)`. */
const isSecret = (source) => source.kind === 'Secret';
const named = (source, more) => ({ name: source.metadata.name, ...more });
const itemsOf = ({ keys, ...more } = {}) => ({ ...more, items: keys?.map((key) => ({ key, path: key })) });

export const envFrom = (source, more) => ({
  envFrom: { [isSecret(source) ? 'secretRef' : 'configMapRef']: named(source, more) },
});
export const keyRef = (source, key, more) => ({
  valueFrom: { [isSecret(source) ? 'secretKeyRef' : 'configMapKeyRef']: named(source, { key, ...more }) },
});
export const volume = (source, more) => ({
  volume: isSecret(source)
    ? { secret: { secretName: source.metadata.name, ...itemsOf(more) } }
    : { configMap: named(source, itemsOf(more)) },
});
export const projected = (source, more) => ({
  volume: { projected: { sources: [{ [isSecret(source) ? 'secret' : 'configMap']: named(source, itemsOf(more)) }] } },
});

function container(name, image, reads) {
  const parts = reads.map((read, at) => ({ name: `${name}-${at}`, ...(read.kind ? envFrom(read) : read) }));
  const volumes = parts.filter((part) => part.volume).map((part) => ({ name: part.name, ...part.volume }));
  const env = parts.filter((part) => part.valueFrom).map(({ valueFrom }, at) => ({ name: `VALUE_${at}`, valueFrom }));
  const volumeMounts = volumes.map((one) => ({ name: one.name, mountPath: `/etc/${one.name}` }));
  const lists = Object.entries({ env, envFrom: parts.flatMap((part) => part.envFrom ?? []), volumeMounts });
  return { volumes, container: { name, image, ...Object.fromEntries(lists.filter(([, list]) => list.length > 0)) } };
}

export function podTemplate(
  name,
  { reads = [], initReads, image = 'example.com/app:1', podSpec, podAnnotations } = {},
) {
  const app = container('app', image, reads);
  const init = initReads && container('init', image, initReads);
  const volumes = [...app.volumes, ...(init?.volumes ?? [])];
  return {
    metadata: { labels: { app: name }, annotations: podAnnotations },
    spec: {
      containers: [app.container],
      ...(init && { initContainers: [init.container] }),
      ...(volumes.length > 0 && { volumes }),
      ...podSpec,
    },
  };
}

/** Options: `annotations` (by default `AUTO`), `labels`, `spec`, and those of `podTemplate`. */
const workload =
  (apiVersion, kind, specOf) =>
  (name, { annotations = AUTO, labels, spec, ...pod } = {}) => ({
    apiVersion,
    kind,
    metadata: { name, annotations, labels },
    spec: { ...specOf(name, pod), ...spec },
  });

const selecting = (name, pod) => ({ selector: { matchLabels: { app: name } }, template: podTemplate(name, pod) });
const running = (name, pod) => ({
  template: podTemplate(name, { ...pod, podSpec: { restartPolicy: 'Never', ...pod.podSpec } }),
});

export const deployment = workload('apps/v1', 'Deployment', selecting);
export const daemonSet = workload('apps/v1', 'DaemonSet', selecting);
export const statefulSet = workload('apps/v1', 'StatefulSet', (name, pod) => ({
  serviceName: name,
  ...selecting(name, pod),
}));
export const job = workload('batch/v1', 'Job', running);
/** Its schedule never comes. */
export const cronJob = workload('batch/v1', 'CronJob', (name, pod) => ({
  schedule: '0 0 31 2 *',
  jobTemplate: { spec: running(name, pod) },
}));

/** The object with a controller reference to `owner`, as the API server gave that. */
export function ownedBy({ apiVersion, kind, metadata: { name, uid } }, object) {
  const ownerReferences = [{ apiVersion, kind, name, uid, controller: true }];
  return { ...object, metadata: { ...object.metadata, ownerReferences } };
}

export const recordOf = (object) => JSON.parse(object.metadata.annotations?.[RECORD] ?? 'null') ?? undefined;
