// A write that the API server refuses fails no ordinary notice, or each write in the namespace would end as a dead
// letter. The first refusal sends a notice of its own instead, which is retried and dead-lettered. Sweeps try too.
import type { ClusterApi } from '../cluster/api.ts';
import { readRefusals, writeRefusals } from '../cluster/refusals.ts';
import { describeRefusal } from '../decision/queries.ts';
import { SECOND } from '../model/duration.ts';
import { MAX_REFUSALS } from '../model/limits.ts';
import { NOTICE_VERSION, type NamespaceNotice } from '../model/notice.ts';
import { messageOf } from '../model/parsed.ts';
import { dueSources } from '../model/record.ts';
import { REFUSAL_VERSION, seqOf, standingRefusal, type Refusal, type Refusals } from '../model/refusal.ts';
import type { Refused } from '../model/snapshot.ts';
import type { Event, Verdict } from '../model/verdict.ts';
import { requestOf } from '../model/workload-record.ts';
import type { Applied } from './apply.ts';
import type { Context } from './context.ts';
import { workloadEvents, type Reportable } from './report.ts';

const SOURCES_KEPT = 3;
const RETRY_AFTER = 5 * SECOND;

/** A verdict of which not even the record could be written. */
interface Unrecorded {
  verdict: Verdict;
  message: string;
}

const sourcesOf = ({ record }: Verdict): string[] => dueSources(record?.sources ?? {}).map(([id]) => id);

/** Equal from pass to pass, so that there is one. Each request of `reroll wait` gets another, as its answer. */
const eventOf = ({ verdict, message }: Unrecorded): Event => ({
  reason: 'WriteRefused',
  message,
  occasion: `${seqOf(verdict.workload)}/${requestOf(verdict.workload)}`,
  sources: sourcesOf(verdict).map((source) => ({ source })),
});

type Changes = Parameters<typeof writeRefusals>[1];

/** The server's words may differ at each try, so only a retry or a sweep brings them up to date. */
function additions(stored: Refusals, unrecorded: readonly Unrecorded[], isRetry: boolean, now: number): Changes {
  let room = MAX_REFUSALS - stored.size;
  return unrecorded.flatMap(({ verdict, message }) => {
    const { workload } = verdict;
    const standing = standingRefusal(workload, stored);
    const refusal: Refusal = {
      version: REFUSAL_VERSION,
      namespace: workload.namespace,
      seq: seqOf(workload),
      since: standing?.since ?? now,
      sources: sourcesOf(verdict).slice(0, SOURCES_KEPT),
      message,
    };
    const isStored = standing?.sources.join() === refusal.sources.join() && (standing.message === message || !isRetry);
    return !isStored && (stored.has(workload.uid) || room-- > 0) ? [[workload.uid, refusal] as const] : [];
  });
}

/** What one pass has had refused. */
export class PassRefusals {
  /** For the next round, which puts them in the records. By the workload's uid. */
  readonly ofActions = new Map<string, Refused>();
  readonly #unrecorded: Unrecorded[] = [];
  /** The workloads that have got an Event for a refusal. */
  readonly #warned = new Set<string>();

  note(verdict: Verdict, { of, detail }: Extract<Applied, { ended: 'refused' }>): void {
    if (of === 'record') this.#unrecorded.push({ verdict, message: describeRefusal(detail) });
    else this.ofActions.set(verdict.workload.uid, { of, detail });
  }

  noteReported(reported: readonly Reportable[]): void {
    for (const { about, event } of reported) if (event.reason === 'WriteRefused') this.#warned.add(about.uid);
  }

  events(): Reportable[] {
    return this.#unrecorded.flatMap((one) => workloadEvents(one.verdict.workload, [eventOf(one)]));
  }

  /** An eviction has its own polls, and its refusal is what a PodDisruptionBudget is for. */
  reason(): string | undefined {
    const restart = this.ofActions.values().find(({ of }) => of === 'restart');
    return restart ? describeRefusal(restart.detail) : this.#unrecorded[0]?.message;
  }

  /** Gives the workloads whose refusal was stored before. It drops the others of the namespace `tried`. */
  async #store(api: ClusterApi, tried: string | undefined, signal: AbortSignal): Promise<Set<string>> {
    if (this.#unrecorded.length === 0 && tried === undefined) return new Set();
    const stored = await readRefusals(api, signal);
    const workloads = new Map(this.#unrecorded.map(({ verdict: { workload } }) => [workload.uid, workload]));
    const ended = [...stored].filter(([uid, { namespace }]) => namespace === tried && !workloads.has(uid));
    const removals = ended.map(([uid]) => [uid, null] as const);
    await writeRefusals(
      api,
      [...removals, ...additions(stored, this.#unrecorded, tried !== undefined, api.now())],
      signal,
    );
    return new Set([...workloads].flatMap(([uid, workload]) => (standingRefusal(workload, stored) ? [uid] : [])));
  }

  /** Stores what no record could take, and has a new refusal tried again. */
  async end(
    api: ClusterApi,
    notices: readonly NamespaceNotice[],
    isComplete: boolean,
    context: Context,
  ): Promise<void> {
    const [first] = notices;
    if (!first) return;
    const { cluster, namespace } = first;
    const tries = notices.filter(({ refused }) => refused);
    const tried = isComplete && tries.length > 0 ? namespace : undefined;
    const known = await this.#store(api, tried, context.signal).catch((error: unknown) => {
      context.log.warn('refusal not stored', { cluster, namespace, error: messageOf(error) });
      return new Set<string>();
    });
    if (this.#warned.isSubsetOf(known) || tries.some(({ sweep }) => !sweep)) return;
    const notice: NamespaceNotice = {
      version: NOTICE_VERSION,
      scope: 'namespace',
      cluster,
      namespace,
      writes: [],
      refused: true,
    };
    await context.queue.send([{ notice, delay: RETRY_AFTER }], context.signal);
  }
}
