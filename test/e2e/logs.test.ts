import { describe } from 'vitest';
import { until } from '../../src/local/until.ts';
import { test } from '../support/e2e.ts';
import { configMap, deployment } from '../support/objects.ts';

const ID = /^[\da-f-]{36}$/;
const settings = { quietPeriod: '0s' };

/** Waits for `count` lines that hold `text` and have this message. */
const logged = (stack, text, message, count = 1) =>
  until(`${count} lines "${message}"`, async () => {
    const lines = (await stack.functions.logs(text)).map((line) => JSON.parse(line.text));
    const found = lines.filter((line) => line.message === message);
    return found.length >= count && found;
  });

const batchOf = (...notices) => ({
  Records: notices.map((notice, at) => ({
    messageId: String(at),
    receiptHandle: 'none',
    body: JSON.stringify({ version: 1, ...notice }),
  })),
});

describe.concurrent('the log', () => {
  test("of a restart has the request's id and the pass's", async ({ stack, namespace, expect }) => {
    const ns = await namespace({ settings });
    const config = configMap('app', { level: 'info' });
    const [web, worker] = ['web', 'worker'].map((name) => deployment(name, { reads: [config] }));
    await ns.install(config, web, worker);
    // Paused, so that one pass restarts both, and no second one can race it.
    await ns.pauseDelivery();
    await ns.edit(config, { level: 'debug' });
    await stack.functions.invoke('reconcile', batchOf({ scope: 'namespace', cluster: ns.cluster, namespace: ns.name }));
    await ns.resumeDelivery();

    const [first, second] = await logged(stack, ns.name, 'Restarted', 2);
    expect(first).toMatchObject({ service: 'reconcile', cluster: ns.cluster, namespace: ns.name });
    expect([first.function_request_id, first.pass_id]).toEqual([expect.stringMatching(ID), expect.stringMatching(ID)]);
    expect([second.function_request_id, second.pass_id]).toEqual([first.function_request_id, first.pass_id]);
    const [later] = await logged(stack, ns.name, 'RolledOut');
    expect(later.function_request_id).not.toBe(first.function_request_id);
    expect(later.pass_id).not.toBe(first.pass_id);
  });

  test('tells apart the sweeps of one request, also where they fail', async ({ stack, namespace, expect }) => {
    const { cluster } = await namespace({ settings });
    const sweepAt = (at) => ({ scope: 'cluster', cluster, sweep: { at } });
    const outdated = sweepAt('2020-01-01T00:00:00.000Z');
    await stack.functions.invoke('reconcile', batchOf(outdated, outdated, sweepAt(new Date().toISOString())));

    const dropped = await logged(stack, cluster, 'sweep dropped', 2);
    const request = dropped[0].function_request_id;
    const lines = [...dropped, ...(await logged(stack, request, 'swept'))];
    expect(lines.map((line) => line.function_request_id)).toEqual([request, request, request]);
    expect(new Set(lines.map((line) => line.pass_id).filter((id) => ID.test(id))).size).toBe(3);
  });

  test("of ingest has each request's own id", async ({ stack, ns, expect }) => {
    const event = { pathParameters: { cluster: `nobody-${ns.name}` } };
    await stack.functions.invoke('ingest', event);
    await stack.functions.invoke('ingest', event);
    const lines = await logged(stack, event.pathParameters.cluster, 'request refused', 2);
    expect(new Set(lines.map((line) => line.function_request_id).filter((id) => ID.test(id))).size).toBe(2);
  });
});
