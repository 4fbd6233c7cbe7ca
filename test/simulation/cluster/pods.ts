import { timestamp } from '../clock.ts';
import { canStart, isBroken, view } from './template.ts';

const TERMINATION = 700;
export const GATE = 'warm';

/** One workload's pods, and the nodes that run them. */
export class Pods {
  /** With the terminating ones. */
  present = [];
  ever = [];

  constructor(workload) {
    this.workload = workload;
    this.clock = workload.world.clock;
  }

  get live() {
    return this.present.filter(({ deletedAt }) => deletedAt === undefined);
  }

  create(name, revision) {
    const { now } = this.clock;
    const pod = { name, revision, createdAt: now, identity: this.workload.world.identity(name, now), ready: false };
    this.present.push(pod);
    this.ever.push(pod);
    this.clock.after(this.workload.startAfter, () => this.#start(pod));
  }

  delete(pod) {
    pod.deletedAt = this.clock.now;
    this.workload.wake();
    this.clock.after(TERMINATION, () => {
      this.present = this.present.filter((other) => other !== pod);
      this.workload.wake();
    });
  }

  startBlocked() {
    for (const pod of this.live) if (pod.blocked && !pod.saw) this.clock.after(1, () => this.#start(pod));
  }

  /** Its container starts, or starts again after a crash, and reads the config. False if required config is missing. */
  startContainer(pod) {
    const { namespace, world } = this.workload;
    const reads = Object.entries(pod.revision.reads).map(([id, how]) => [id, how, namespace.source(id).data]);
    if (!reads.every(([, how, data]) => canStart(how, data))) return false;
    pod.startedAt = this.clock.now;
    pod.saw = Object.fromEntries(reads.map(([id, how, data]) => [id, view(how, data)]));
    world.log(`  pod/${pod.name} starts`, pod.saw);
    return true;
  }

  #start(pod) {
    if (pod.saw || pod.deletedAt !== undefined) return;
    const { readyAfter, gateAfter } = this.workload;
    if (!this.startContainer(pod)) return void (pod.blocked = true);
    if (isBroken(pod.revision.template) || Object.values(pod.saw).some((seen) => seen.includes('never-ready'))) return;
    this.clock.after(readyAfter, () => {
      pod.ready = true;
      this.workload.wake();
    });
    if (gateAfter === undefined) return;
    this.clock.after(readyAfter + gateAfter, () => {
      pod.warm = true;
      this.workload.wake();
    });
  }

  serves(pod) {
    return pod.ready && pod.deletedAt === undefined && (this.workload.gateAfter === undefined || pod.warm === true);
  }

  toJSON(metadataOnly) {
    const { kind, name, object } = this.workload;
    return this.present.map(({ identity, revision, deletedAt, startedAt, ready, warm }) => ({
      metadata: {
        ...identity,
        labels: { app: name, [kind.revisionLabel]: revision.hash, ...(warm && { [GATE]: 'true' }) },
        deletionTimestamp: deletedAt === undefined ? undefined : new Date(deletedAt).toISOString(),
        ownerReferences: [
          {
            kind: 'Owner',
            name,
            uid: (kind.name === 'Deployment' ? revision.identity : object.metadata).uid,
            controller: true,
          },
        ],
      },
      status: metadataOnly
        ? undefined
        : {
            conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }],
            containerStatuses: [
              { state: startedAt ? { running: { startedAt: timestamp(startedAt) } } : { waiting: {} } },
            ],
          },
    }));
  }
}
