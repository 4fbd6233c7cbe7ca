import { isDeepStrictEqual } from 'node:util';
import { readsOf } from './template.ts';

const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);

/** Finds the revision of the current template, or makes it. An old one that comes back gets the next number. */
function currentRevision(workload) {
  const { object, revisions, world, name } = workload;
  const { template } = object.spec;
  const latest = Math.max(0, ...revisions.map(({ number }) => number));
  let revision = revisions.find((one) => isDeepStrictEqual(one.template, template));
  if (!revision) {
    const hash = `r${revisions.length + 1}`;
    const identity = world.identity(`${name}-${hash}`, world.clock.now);
    revision = {
      hash,
      identity,
      template,
      reads: readsOf(template),
      annotations: object.metadata.annotations,
      scale: 0,
    };
    revisions.push(revision);
  }
  if (revision.number !== latest || latest === 0) revision.number = latest + 1;
  return revision;
}

/** A rolling update with a surge of one pod and none unavailable. */
function syncDeployment(workload) {
  const { object, revisions, pods, name } = workload;
  const { replicas } = object.spec;
  const current = currentRevision(workload);
  current.annotations = { ...current.annotations, ...object.metadata.annotations };
  const podsOf = (revision) => pods.live.filter((pod) => pod.revision === revision);
  const readyOf = (revision) => Math.min(revision.scale, podsOf(revision).filter(({ ready }) => ready).length);
  const total = () => sum(revisions, ({ scale }) => scale);

  const old = revisions.filter((revision) => revision !== current);
  let spare = Math.max(0, total() - replicas - (current.scale - readyOf(current)));
  for (const revision of old) {
    const unready = Math.min(spare, revision.scale - readyOf(revision));
    revision.scale -= unready;
    spare -= unready;
  }
  for (const revision of old) {
    revision.scale -= Math.max(0, Math.min(revision.scale, sum(revisions, readyOf) - replicas));
  }
  current.scale = Math.min(replicas, current.scale + Math.max(0, replicas + 1 - total()));

  for (const revision of revisions) {
    const own = podsOf(revision).sort((a, b) => b.ready - a.ready || a.createdAt - b.createdAt);
    for (const pod of own.slice(revision.scale)) pods.delete(pod);
    for (let count = own.length; count < revision.scale; count++)
      pods.create(`${name}-${revision.hash}-${pods.ever.length}`, revision);
  }
  return current;
}

/** Pods come back under their names, and an update goes from the highest ordinal down to the partition. */
function syncStatefulSet(workload) {
  const { object, pods, name } = workload;
  const current = currentRevision(workload);
  const names = Array.from({ length: object.spec.replicas }, (_, ordinal) => `${name}-${ordinal}`);
  const podCalled = (wanted) => pods.present.find((pod) => pod.name === wanted);
  for (const [ordinal, one] of names.entries())
    if (!podCalled(one)) pods.create(one, ordinal < workload.partition ? workload.revisions[0] : current);
  if (object.spec.updateStrategy.type === 'OnDelete') return current;
  for (const pod of names.slice(workload.partition).toReversed().map(podCalled)) {
    if (pod.revision !== current && pod.deletedAt === undefined) pods.delete(pod);
    if (!pod.ready || pod.deletedAt !== undefined) break;
  }
  return current;
}

/** One step of the workload's controller. Gives the revision of the current template, and the status. */
export function sync(workload) {
  const revision = (workload.kind.name === 'Deployment' ? syncDeployment : syncStatefulSet)(workload);
  const { live } = workload.pods;
  const ready = live.filter((pod) => pod.ready).length;
  const status = {
    observedGeneration: workload.object.metadata.generation,
    replicas: live.length,
    updatedReplicas: live.filter((pod) => pod.revision === revision).length,
    readyReplicas: ready,
    availableReplicas: ready,
    ...(workload.kind.name === 'StatefulSet' && { updateRevision: revision.hash }),
  };
  return { revision, status };
}
