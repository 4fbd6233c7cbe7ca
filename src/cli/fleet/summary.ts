// What `status` and `release` show of a probe's answer. Null stands for what a function of an earlier release omits.
import type { Answers, BacklogItem, Health } from '../../model/probe.ts';

type Answer = Extract<Answers['status'], { ok: true }>;

export type BacklogRow = Omit<BacklogItem, 'needsAction'> & { needsAction: boolean | null };

export interface Summary extends Omit<Health, 'heldInside'> {
  degraded: boolean;
  managed: number;
  waiting: number;
  rolling: number | null;
  stale: number | null;
  failed: number;
  refused: number | null;
  needAction: number | null;
  backlog: BacklogRow[];
  /** How many did not fit in the backlog. */
  unlisted: number;
  problems: string[];
}

export function summaryOf({ at, sweep, feed, managed, waiting, failed, backlog, problems, states }: Answer): Summary {
  const { rolling = null, stale = null, refused = null, needAction = null } = states ?? {};
  const isBehind = feed.state === 'silent' || sweep?.overdue === true;
  return {
    degraded: isBehind || (needAction ?? failed) > 0 || problems.length > 0,
    at,
    sweep,
    feed,
    managed,
    waiting,
    rolling,
    stale,
    failed,
    refused,
    needAction,
    backlog: states?.backlog ?? backlog.map((item) => ({ ...item, needsAction: item.state === 'failed' || null })),
    unlisted: states?.unlisted ?? waiting + failed - backlog.length,
    problems,
  };
}

/** Evictions that a hold has stopped halfway go on when it is lifted. */
export const isHalted = ({ state, reason }: BacklogRow): boolean => state === 'rolling' && reason === 'hold';

/** Without the rows that no hold keeps back: stale pods that are due no restart, and rollouts that go on anyway. */
export function heldBack<T extends Summary>(summary: T): T {
  const backlog = summary.backlog.filter((row) => isHalted(row) || (row.state !== 'stale' && row.state !== 'rolling'));
  const listed = backlog.filter((row) => !isHalted(row)).length;
  const unlisted = Math.min(summary.unlisted, Math.max(0, summary.waiting + summary.failed - listed));
  return { ...summary, backlog, unlisted };
}
