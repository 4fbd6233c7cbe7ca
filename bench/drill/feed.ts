import type { ProxiedRequest } from '../../src/local/api-proxy.ts';
import type { SourceWrite } from './evidence.ts';
import type { Made } from './writes.ts';

export const FEEDS = ['audit', 'watch'] as const;

/** Where an edit stands among those of its cluster and round. */
export interface Place {
  cluster: string;
  index: number;
  /** True for the one edit that comes after this share of them. */
  isAt: (share: number) => boolean;
  /** The round's edits so far, in both clusters. */
  made: readonly Made[];
}

/** What the drill does differently for each feed: its own faults, and the evidence of what it accepted. */
export interface Feed {
  /** The address at which Reroll is to reach a cluster, given that of the proxy for its requests. */
  address?: (cluster: string, proxy: { server: string }) => Promise<{ server: string }>;
  /** Sees each request of Reroll, before any fault. */
  onRequest?: (cluster: string, request: ProxiedRequest) => void;
  /** While this is true, the queue refuses every call. */
  isQueueDown?: () => boolean;
  /** Kills the function that sends the notices. False if it cannot do so now. */
  kill: () => boolean;
  turnFaults: (on: boolean) => void;
  beforeEdit: (place: Place) => Promise<void>;
  /** After the last edit of a round: resolves when it has passed on these edits, and will repeat none. */
  finish?: (made: readonly Made[]) => Promise<void>;
  /** Resolves when it has passed on each write made so far. */
  flush?: () => Promise<void>;
  /** The writes that it took on, so that their workloads need no sweep. */
  accepted: (made: readonly Made[]) => Pick<SourceWrite, 'source' | 'at'>[];
  /** A line for each write that it let go of before the queue had it. */
  lost: (made: readonly Made[]) => string[];
}
