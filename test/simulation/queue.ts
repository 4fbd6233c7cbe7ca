import { MAX_DELAY } from '../../src/model/limits.ts';
import { NOTICE_VERSION } from '../../src/model/notice.ts';
import { endOfPeriod, WOKE } from './clock.ts';

/** Messages that come due within one such period reach the function in one batch. */
const QUEUE_BATCH_PERIOD = 100;

/** The queue, from either feed to reconcile. */
export class Queue {
  /** The messages that wait in the queue. */
  waiting = new Set();
  /** How many events and messages never reached a pass. */
  lost = 0;

  constructor(world) {
    this.world = world;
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
