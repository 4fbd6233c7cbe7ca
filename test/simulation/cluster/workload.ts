import { isDeepStrictEqual } from 'node:util';
import { KINDS } from '../../../src/model/kinds.ts';
import { RECORD } from '../../../src/model/names.ts';
import { sync } from './controllers.ts';
import { Pods } from './pods.ts';
import { isBroken, keepingStamps, readsOf, templateOf } from './template.ts';

const OPT_INS = {
  reloader: { 'reloader.stakater.com/auto': 'true' },
  wave: { 'wave.pusher.com/update-on-config-change': 'true' },
};

/** A Deployment or StatefulSet. Its `object` is replaced and never changed, so a reply can share it. */
export class Workload {
  revisions = [];
  /** Each write by a user or by Reroll: `at`, `by`, and the object `before` and `after`. */
  writes = [];
  /** Reroll's writes that began a restart. */
  restarts = [];
  #recordOwner;
  #awake = false;

  constructor(namespace, { name, kind = 'Deployment', replicas = 1, reads, style = 'reloader', ...rest }) {
    const { optedIn = true, annotations = {}, onDelete, partition = 0, notice } = rest;
    const { startAfter = 1000, readyAfter = 0, gateAfter } = rest;
    Object.assign(this, { namespace, world: namespace.world, name, kind: KINDS[kind], style });
    Object.assign(this, {
      onDelete,
      partition: kind === 'StatefulSet' ? partition : 0,
      startAfter,
      readyAfter,
      gateAfter,
    });
    this.pods = new Pods(this);
    this.manifest = { image: 1, reads, annotations: { ...(optedIn && OPT_INS[style]), ...annotations } };
    const updateStrategy = onDelete ? { type: 'OnDelete' } : { type: 'RollingUpdate', rollingUpdate: { partition } };
    this.object = {
      metadata: { ...this.world.identity(name, this.world.clock.now), namespace: namespace.name, generation: 0 },
      spec: { replicas, selector: { matchLabels: { app: name } }, ...(kind === 'StatefulSet' && { updateStrategy }) },
      status: {},
    };
    this.write('create', this.manifest.annotations, templateOf(name, this.manifest), notice);
  }

  get reads() {
    return readsOf(this.object.spec.template);
  }

  get managed() {
    return isManaged(this.object);
  }

  get record() {
    return recordOf(this.object);
  }

  /** Its controller will not replace the pods of older templates. */
  get stuck() {
    return this.partition > 0 || isBroken(this.object.spec.template);
  }

  /** Its pods are all of the current template, Ready and past their gate. */
  get rolledOut() {
    const { live } = this.pods;
    const { template, replicas, updateStrategy } = this.object.spec;
    const updated = (pod) => updateStrategy?.type === 'OnDelete' || isDeepStrictEqual(pod.revision.template, template);
    return live.length === replicas && live.every((pod) => this.pods.serves(pod) && updated(pod));
  }

  write(by, annotations, template, deliveries) {
    const before = this.object;
    const { metadata, spec } = before;
    const rolls = !isDeepStrictEqual(template, spec.template);
    const write = { at: this.world.clock.now, verb: by === 'create' ? by : 'patch', by, rolls, before, after: before };
    if (rolls || !isDeepStrictEqual(annotations, metadata.annotations)) {
      if (annotations[RECORD] !== metadata.annotations?.[RECORD]) this.#recordOwner = by;
      const fieldsV1 = { 'f:metadata': { 'f:annotations': { [`f:${RECORD}`]: {} } } };
      const generation = metadata.generation + Number(rolls || this.kind.name === 'Deployment');
      const managedFields = [this.#recordOwner === 'reroll' ? { manager: 'reroll', fieldsV1 } : { manager: by }];
      this.#store({ annotations, generation, managedFields }, { spec: { ...spec, template } });
      write.after = this.object;
      this.wake();
    }
    this.writes.push(write);
    this.world.feed.workload(this, write, deliveries);
    return write;
  }

  #store(metadata, rest) {
    const resourceVersion = this.world.nextVersion();
    this.object = { ...this.object, ...rest, metadata: { ...this.object.metadata, ...metadata, resourceVersion } };
  }

  wake() {
    if (this.#awake) return;
    this.#awake = true;
    this.world.clock.after(this.world.controllerLag, () => {
      this.#awake = false;
      const { revision, status } = sync(this);
      this.revision = revision;
      if (!isDeepStrictEqual(status, this.object.status)) {
        this.#store({}, { status });
        this.world.feed.workload(this);
      }
      this.world.watch.synced?.(this);
    });
  }

  /** `kubectl apply` or Helm: the record and the stamps stay. An earlier image makes it a rollback. */
  release({ notice, ...changes }) {
    this.manifest = { ...this.manifest, ...changes };
    const template = keepingStamps(templateOf(this.name, this.manifest), this.object.spec.template);
    this.write('release', this.object.metadata.annotations, template, notice);
  }

  annotate(annotations, notice) {
    this.manifest = { ...this.manifest, annotations: { ...this.manifest.annotations, ...annotations } };
    this.write('annotate', { ...this.object.metadata.annotations, ...annotations }, this.object.spec.template, notice);
  }

  optIn({ notice }) {
    this.annotate(OPT_INS[this.style], notice);
  }

  /** `kubectl replace` strips the record and the stamps. */
  replace({ notice }) {
    this.write('replace', this.manifest.annotations, templateOf(this.name, this.manifest), notice);
  }

  /** `kubectl rollout undo`. A Deployment gets the old ReplicaSet's annotations too. */
  undo({ notice }) {
    const previous = this.revisions.toSorted((a, b) => b.number - a.number)[1];
    if (!previous || isDeepStrictEqual(previous.template, this.object.spec.template)) return;
    const { annotations } = this.kind.name === 'Deployment' ? previous : this.object.metadata;
    this.write('undo', annotations, previous.template, notice);
  }

  revisionsJSON() {
    return this.revisions.map(({ identity, hash, number, annotations }) => ({
      revision: this.kind.name === 'StatefulSet' ? number : undefined,
      metadata: {
        ...identity,
        labels: { app: this.name, [this.kind.revisionLabel]: hash },
        annotations: { ...annotations, 'deployment.kubernetes.io/revision': String(number) },
        ownerReferences: [{ kind: this.kind.name, name: this.name, uid: this.object.metadata.uid, controller: true }],
      },
    }));
  }
}

export const isManaged = ({ metadata }) =>
  Object.values(OPT_INS).some((optIn) => Object.keys(optIn).some((key) => key in (metadata.annotations ?? {})));

export const recordOf = ({ metadata }) => JSON.parse(metadata.annotations?.[RECORD] ?? 'null') ?? undefined;
