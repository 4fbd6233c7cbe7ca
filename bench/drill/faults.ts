import { setTimeout as sleep } from 'node:timers/promises';
import { startProxy, type Intercept, type ProxiedReply } from '../../src/local/api-proxy.ts';
import type { FunctionName } from '../../src/local/functions/functions.ts';
import type { Stack } from '../../src/local/stack.ts';
import { SECOND } from '../../src/model/duration.ts';
import { CLUSTERS } from './plan.ts';
import { openRandom } from './random.ts';

const FAULTS = [
  'audit batch dropped',
  'audit batch repeated',
  'audit events repeated late',
  'ingest killed',
  'reconcile killed before a patch',
  'reconcile killed after a patch',
  'API server restarted',
  'API answered 429',
  'API answered 500',
  'API answered 500 to a patch that it made',
  'queue answered 429',
  'queue answered 500',
] as const;

export type Fault = (typeof FAULTS)[number];

/** How many SQS calls in a row an outage fails. The AWS SDK gives up after three. */
const OUTAGE = 6;
const DOWNTIME = 5 * SECOND;

const refusal = (status: number, headers = {}): ProxiedReply => ({
  status,
  headers,
  body: JSON.stringify({ kind: 'Status', message: 'refused by the drill' }),
});

/** Injects faults between Reroll and everything that it talks to. A fault is counted only when it took effect. */
export async function openFaults(stack: Stack, seed: number, cleanup: AsyncDisposableStack) {
  const counts = new Map<Fault, number>(FAULTS.map((fault) => [fault, 0]));
  const count = (fault: Fault) => void counts.set(fault, (counts.get(fault) ?? 0) + 1);
  let on = false;

  async function killBusy(name: FunctionName, fault: Fault): Promise<void> {
    const busy = stack.functions.workers(name).filter((worker) => worker.busy);
    if (busy.length > 0) count(fault);
    await Promise.all(busy.map(({ pid }) => stack.functions.kill(name, pid)));
  }

  const copies = openRandom(seed, 'audit').deck([0, 2], [1, 3], [2, 1]);
  function audit(): number {
    const times = copies();
    if (times !== 1) count(times === 0 ? 'audit batch dropped' : 'audit batch repeated');
    return times;
  }

  const request = openRandom(seed, 'request').deck(['pass', 97], ['429', 1], ['429 for a second', 1], ['500', 1]);
  const patch = openRandom(seed, 'patch').deck(['pass', 37], ['kill before', 1], ['kill after', 1], ['500 after', 1]);
  const api: Intercept = async ({ method }, forward) => {
    if (!on) return forward();
    const fault = request();
    if (fault !== 'pass') {
      count(fault === '500' ? 'API answered 500' : 'API answered 429');
      return fault === '500' ? refusal(500) : refusal(429, fault === '429' ? {} : { 'retry-after': '1' });
    }
    return method === 'PATCH' ? patchWithFault(forward) : forward();
  };

  /** Faults drawn for a patch that the API server then rejected. They are applied to the next patch instead. */
  const deferred: string[] = [];
  async function patchWithFault(forward: () => Promise<ProxiedReply>): Promise<ProxiedReply> {
    const fault = deferred.pop() ?? patch();
    if (fault === 'kill before') {
      await killBusy('reconcile', 'reconcile killed before a patch');
      return refusal(500);
    }
    const reply = await forward();
    if (fault === 'pass') return reply;
    if (reply.status !== 200) deferred.push(fault);
    else if (fault === 'kill after') await killBusy('reconcile', 'reconcile killed after a patch');
    else count('API answered 500 to a patch that it made');
    return reply.status === 200 ? refusal(500) : reply;
  }

  const call = openRandom(seed, 'queue').deck(['pass', 34], ['429', 2], ['500', 2], ['outage', 1], ['kill', 1]);
  let refusalsLeft = 0;
  let killDue = false;
  function queue(): number | undefined {
    const fault = refusalsLeft > 0 ? (--refusalsLeft % 2 === 0 ? '429' : '500') : call();
    if (fault === 'outage') refusalsLeft = OUTAGE;
    killDue ||= fault === 'kill';
    if (killDue && stack.functions.workers('ingest').some(({ busy }) => busy)) {
      killDue = false;
      void killBusy('ingest', 'ingest killed');
    }
    if (fault !== '429' && fault !== '500') return undefined;
    count(`queue answered ${fault}`);
    return Number(fault);
  }

  await Promise.all(
    CLUSTERS.map(async (cluster) => {
      const proxy = await startProxy(stack.plane(cluster), api);
      cleanup.defer(proxy.stop);
      await stack.fleet.configure(cluster, {}, proxy.address);
    }),
  );
  const late = openRandom(seed, 'late');

  return {
    counts,
    turn(to: boolean): void {
      on = to;
      stack.audit.setCopies(on ? audit : undefined);
      stack.queue.refuse(on ? queue : undefined);
    },
    /** Posts a few old events again, long after those that followed them. */
    async repeatLate(cluster: string): Promise<void> {
      const events = stack.audit.accepted({ cluster }).map(({ event }) => event);
      const from = late.below(events.length);
      const statuses = await stack.audit.replay(cluster, events.slice(from, from + 10));
      if (events.length > 0 && statuses.includes(200)) count('audit events repeated late');
    },
    async restartApiServer(cluster: string): Promise<void> {
      await stack.apiServer.stop(cluster);
      await sleep(DOWNTIME);
      await stack.apiServer.start(cluster);
      count('API server restarted');
    },
  };
}

export type Faults = Awaited<ReturnType<typeof openFaults>>;
