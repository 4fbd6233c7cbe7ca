import { digest } from '../../src/audit/notices.ts';
import { MAX_DELAY } from '../../src/model/limits.ts';
import { NOTICE_VERSION } from '../../src/model/notice.ts';
import { WOKE } from './clock.ts';

/** Messages that come due within one such period reach the function in one batch. */
const QUEUE_BATCH_PERIOD = 100;

const endOfPeriod = (time, period) => (Math.floor(time / period) + 1) * period;

/** The way from a write to reconcile: the API server's audit batches, the real filter of ingest, and the queue. */
export class Feed {
  /** The messages that wait in the queue. */
  waiting = new Set();
  /** How many audit events and messages never reached a pass. */
  lost = 0;
  #batches = new Map();

  constructor(world, auditBatchWait = 100) {
    Object.assign(this, { world, auditBatchWait });
  }

  /** `deliveries` has a delay for each copy of the event: none if it is lost, and several if it is repeated. */
  audit(objectRef, write, deliveries = [0]) {
    const { clock } = this.world;
    const event = {
      stage: 'ResponseComplete',
      verb: write.verb,
      requestURI: `/?fieldManager=${write.by}`,
      stageTimestamp: new Date(clock.now).toISOString(),
      objectRef,
      responseStatus: { code: write.verb === 'create' ? 201 : 200 },
    };
    if (deliveries.length === 0) this.lost++;
    for (const delay of deliveries) {
      const at = endOfPeriod(clock.now + delay, this.auditBatchWait);
      if (!this.#batches.has(at)) clock.after(at - clock.now, () => this.#ingest(at));
      this.#batches.set(at, [...(this.#batches.get(at) ?? []), { event, write }]);
    }
  }

  #ingest(at) {
    const batch = this.#batches.get(at);
    this.#batches.delete(at);
    const { id, settings } = this.world.cluster;
    const events = batch.map(({ event }) => event);
    for (const notice of digest(events, id, settings, at).notices) {
      const inside = batch.filter(({ event }) => event.objectRef.namespace === notice.namespace);
      this.send(
        { notice },
        inside.map(({ write }) => write),
      );
    }
  }

  sweep() {
    const sweep = { at: new Date(this.world.clock.now).toISOString() };
    this.send({ notice: { version: NOTICE_VERSION, scope: 'cluster', cluster: this.world.cluster.id, sweep } });
  }

  /** As SQS takes it. `audited` are the writes whose events made the notice, which only the oracle gets to see. */
  send({ notice, delay = 0 }, audited = []) {
    const message = { id: this.world.nextVersion(), body: JSON.stringify(notice), notice, audited, receives: 0 };
    this.deliver(message, Math.ceil(Math.min(Math.max(delay, 0), MAX_DELAY) / 1000) * 1000);
    this.world.watch.sent?.(notice);
  }

  /** The delayed notices that wait for a namespace. */
  requeues(name) {
    return [...this.waiting].filter(({ notice }) => notice.namespace === name && notice.dueAt !== undefined);
  }

  deliver(message, delay) {
    const { clock, functions } = this.world;
    message.at = endOfPeriod(clock.now + delay, QUEUE_BATCH_PERIOD);
    this.waiting.add(message);
    clock.after(message.at - clock.now, () => {
      if (!this.waiting.has(message) || message.at > clock.now) return undefined;
      const batch = [...this.waiting].filter(
        ({ at, notice }) => at === message.at && notice.namespace === message.notice.namespace,
      );
      for (const one of batch) this.waiting.delete(one);
      functions.invoke(batch);
      return WOKE;
    });
  }
}
