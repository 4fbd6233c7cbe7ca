import { setImmediate as drained } from 'node:timers/promises';

/** Simulated time. Events run in order of time, and the code that one wakes runs to its next request before the next. */
export class Clock {
  now;
  /** Latest first. */
  #events = [];

  constructor(now) {
    this.now = now;
  }

  after(delay, run) {
    const at = this.now + delay;
    this.#events.splice(this.#events.findLastIndex((event) => event.at > at) + 1, 0, { at, run });
  }

  get idle() {
    return this.#events.length === 0;
  }

  /** Stops early, at the last event, if none is left. */
  async runFor(duration) {
    const end = this.now + duration;
    while (this.#events.at(-1)?.at <= end) {
      const { at, run } = this.#events.pop();
      this.now = at;
      if (run() === WOKE) await drained();
    }
    if (!this.idle) this.now = end;
  }

  async advance(duration) {
    const end = this.now + duration;
    await this.runFor(duration);
    this.now = end;
  }
}

/** What an event returns when it has resumed asynchronous code. */
export const WOKE = Symbol('woke');

export const second = (time) => Math.floor(time / 1000);

/** As Kubernetes writes a time. */
export const timestamp = (time) => new Date(second(time) * 1000).toISOString();

export const endOfPeriod = (time, period) => (Math.floor(time / period) + 1) * period;
