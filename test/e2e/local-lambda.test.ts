// The stack's stand-in for Lambda, around a handler that does what each message tells it to.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { test as base, describe, expect } from 'vitest';
import { startDelivery } from '../../src/local/delivery.ts';
import { openPool } from '../../src/local/functions/pool.ts';
import { startQueue } from '../../src/local/queue.ts';
import { until } from '../../src/local/until.ts';
import { scratchFolder } from '../support/scratch.ts';

const HANDLER = `
let busy = 0;
export async function handler({ Records = [], spin }, context) {
  while (spin);
  for (const { body } of Records) console.log(body);
  const has = (text) => Records.some(({ body, attributes }) => body === text && attributes.ApproximateReceiveCount === '1');
  if (has('crash once')) process.exit(1);
  if (has('until killed')) await new Promise(() => setInterval(() => {}, 1000));
  const together = ++busy;
  await new Promise((resolve) => setTimeout(resolve, 20));
  busy--;
  const failed = Records.filter(({ body }) => body === 'fail').map(({ messageId }) => messageId);
  if (has('misreport once')) failed.push('no such id');
  const batchItemFailures = failed.map((itemIdentifier) => ({ itemIdentifier }));
  return { batchItemFailures, together, pid: process.pid, remaining: context.getRemainingTimeInMillis() };
}`;

const test = base.extend({
  // oxlint-disable-next-line no-empty-pattern
  lambda: async ({}, use) => {
    const { path: dir, remove } = await scratchFolder();
    const bundle = join(dir, 'index.mjs');
    await writeFile(bundle, HANDLER);
    const lines = [];
    const pool = openPool({
      name: 'test',
      bundle,
      env: {},
      size: 2,
      timeout: 10_000,
      onLine: (line) => lines.push(line),
    });
    const queue = await startQueue();
    const delivery = startDelivery(queue, pool, { longestBackoff: 0 }, console.error);
    const drained = () => until('an empty queue', async () => (await queue.controls.pending()).length === 0);
    await use({ pool, lines, drained, queue: queue.controls, delivery: delivery.controls });
    delivery.stop();
    await Promise.all([pool.stop(), queue.stop(), remove()]);
  },
});

describe.concurrent('the local Lambda', () => {
  test('gives each worker one invocation at a time, and tells it the time left', async ({ lambda }) => {
    const results = await Promise.all(Array.from({ length: 8 }, () => lambda.pool.invoke({})));
    expect(new Set(results.map(({ pid }) => pid)).size).toBe(2);
    expect(
      results.filter(({ together, remaining }) => together === 1 && remaining > 0 && remaining < 10_000),
    ).toHaveLength(8);
  });

  test('kills a worker that runs out of time, and goes on with a new one', async ({ lambda }) => {
    const { pid } = await lambda.pool.invoke({});
    await expect(lambda.pool.invoke({ spin: true })).rejects.toThrow('timed out after 10s');
    expect((await lambda.pool.invoke({})).pid).not.toBe(pid);
  });

  test('retries only the failed message of a batch, five times in all', async ({ lambda }) => {
    await Promise.all(['fail', 'fine'].map((body) => lambda.queue.send(body)));
    await lambda.drained();
    expect(lambda.lines.toSorted((a, b) => a.localeCompare(b))).toEqual([
      'fail',
      'fail',
      'fail',
      'fail',
      'fail',
      'fine',
    ]);
    expect(await lambda.queue.deadLetters()).toMatchObject([{ body: 'fail' }]);
  });

  test.for(['crash once', 'misreport once'])('delivers again after a %s', async (body, { lambda }) => {
    await lambda.queue.send(body);
    await lambda.drained();
    expect(lambda.lines).toEqual([body, body]);
    expect(await lambda.queue.deadLetters()).toEqual([]);
  });

  test('keeps back delayed messages, and those of a paused namespace', async ({ lambda }) => {
    const notice = (namespace) => JSON.stringify({ version: 1, scope: 'namespace', cluster: 'c', namespace });
    await lambda.delivery.pause({ namespace: 'paused' });
    await lambda.queue.send(notice('delayed'), 600);
    await lambda.queue.send(notice('paused'));
    await lambda.queue.send(notice('soon'), 1);
    await until('one to be served', async () => (await lambda.queue.pending()).length === 2);
    expect(lambda.lines).toEqual([notice('soon')]);

    lambda.delivery.resume({ namespace: 'paused' });
    await until('another to be served', async () => (await lambda.queue.pending()).length === 1);
    expect(await lambda.queue.pending()).toMatchObject([{ state: 'delayed', body: notice('delayed') }]);
  });

  test('a pause resolves only when the invocation that has begun is over', async ({ lambda }) => {
    await lambda.queue.send('until killed');
    await until('the invocation', () => lambda.lines.length === 1);
    let isPaused = false;
    const pausing = lambda.delivery.pause().then(() => (isPaused = true));
    expect(await lambda.queue.pending()).toMatchObject([{ state: 'in flight' }]);
    expect(isPaused).toBe(false);
    await lambda.pool.kill();
    await pausing;
  });
});
