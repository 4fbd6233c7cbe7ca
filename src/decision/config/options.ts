import { parseDuration } from '../../model/duration.ts';
import { MAX_WATCHED_SOURCES } from '../../model/limits.ts';
import { isObjectName, RECORD, REQUESTED_AT, ROLLOUT_STRATEGY } from '../../model/names.ts';
import { fail, ok, quote, type Parsed } from '../../model/parsed.ts';
import { parseSelector, type Selector } from '../../model/selector.ts';
import { STRATEGIES, type Settings, type Strategy } from '../../model/settings.ts';
import type { Event } from '../../model/verdict.ts';
import { parseWindow, type Window } from '../../model/window.ts';
import type { Workload } from '../../model/workload.ts';
import { GUARDS, OPTIONS, parseBoolean, PAUSE_PERIOD, splitList } from '../../model/annotations.ts';
import { badAnnotation } from './selection.ts';

/** How one workload restarts: its annotations over the settings. */
export interface Options {
  strategy: Strategy;
  quietPeriod: number;
  pausePeriod: number;
  rolloutTimeout: number;
  after: readonly { kind: string; name: string }[];
  gates: Selector;
  /** No pod is past gates that cannot be read. */
  gatesUnreadable: boolean;
  maxUnavailable: { value: number; percent: boolean };
  window: Window | undefined;
  hold: boolean;
  /** Set when something that was meant to restrict restarts cannot be followed. The workload must wait. */
  brokenGuard: string | undefined;
  warnings: readonly Event[];
}

const atLeast = (least: number) => (text: string) => {
  const duration = parseDuration(text);
  return duration.ok && duration.value < least ? fail(`${quote(text)} is too short`) : duration;
};

function parseStrategy(text: string): Parsed<Strategy> {
  const strategy = STRATEGIES.find((name) => name === text.trim());
  return strategy ? ok(strategy) : fail(`expected ${STRATEGIES.join(', ')}, not ${quote(text)}`);
}

function parseMaxUnavailable(text: string): Parsed<Options['maxUnavailable']> {
  const [, digits = '0', percent] = /^(\d{1,6})(%?)$/.exec(text.trim()) ?? [];
  const value = Number(digits);
  if (value < 1 || (percent && value > 100)) return fail(`expected a number such as 2 or 25%, not ${quote(text)}`);
  return ok({ value, percent: percent === '%' });
}

export function parseHold(text: string): Parsed<boolean> {
  const hold = parseBoolean(text.trim());
  return hold === undefined ? fail(`expected "true" or "false", not ${quote(text)}`) : ok(hold);
}

function parseAfter(text: string | undefined, warnings: Event[]): Options['after'] {
  return splitList(text)
    .slice(0, MAX_WATCHED_SOURCES)
    .flatMap((item) => {
      const [kind = '', name = '', ...rest] = item.split('/');
      if (rest.length === 0 && isObjectName(kind.toLowerCase()) && isObjectName(name)) return [{ kind, name }];
      warnings.push(badAnnotation(OPTIONS.after, `expected KIND/NAME, not ${quote(item)}, which is skipped`));
      return [];
    });
}

const KNOWN = new Set<string>([RECORD, REQUESTED_AT, ...Object.values(OPTIONS)]);

function withoutEffect({ kind, annotations, labels, template }: Workload): Event[] {
  const elsewhere = { ...labels, ...template?.metadata?.annotations };
  const unknown = Object.keys(annotations).filter((key) => key.startsWith('reroll/') && !KNOWN.has(key));
  const misplaced = GUARDS.filter((key) => key in elsewhere && !(key in annotations));
  const warnings = [
    ...unknown.map((key) => ({ ...badAnnotation(key, 'there is no such annotation'), unknownKey: key })),
    ...misplaced.map((key) => badAnnotation(key, "it counts only as an annotation of the workload's own metadata")),
  ];
  if (kind.name !== 'Deployment' && PAUSE_PERIOD in annotations) {
    warnings.push(badAnnotation(PAUSE_PERIOD, `it is only for Deployments; use ${OPTIONS.quietPeriod}`));
  }
  const strategy = annotations[ROLLOUT_STRATEGY] ?? 'rollout';
  if (!['rollout', 'restart'].includes(strategy)) {
    warnings.push(
      badAnnotation(ROLLOUT_STRATEGY, `expected rollout or restart, not ${quote(strategy)}; it is ignored`),
    );
  }
  return warnings;
}

export function optionsOf(workload: Workload, settings: Settings): Options {
  const { kind, annotations } = workload;
  const warnings: Event[] = [];
  let brokenGuard: string | undefined;

  function read<T>(key: string, parse: (text: string) => Parsed<T>, otherwise: T, restricts = false): T {
    const text = annotations[key];
    const result = text === undefined ? ok(otherwise) : parse(text);
    if (result.ok) return result.value;
    warnings.push(badAnnotation(key, `${result.error}; ${restricts ? 'restarts wait' : 'it is ignored'}`));
    if (restricts) brokenGuard ??= `${key}: ${result.error}`;
    return otherwise;
  }

  const gates = read<Selector | undefined>(OPTIONS.gates, parseSelector, undefined, true);
  const options = {
    strategy: read(OPTIONS.strategy, parseStrategy, settings.strategy),
    quietPeriod: read(OPTIONS.quietPeriod, atLeast(0), settings.quietPeriod),
    pausePeriod: kind.name === 'Deployment' ? read(PAUSE_PERIOD, parseDuration, 0) : 0,
    rolloutTimeout: read(OPTIONS.rolloutTimeout, atLeast(1000), settings.rolloutTimeout),
    after: parseAfter(annotations[OPTIONS.after], warnings),
    gates: gates ?? [],
    gatesUnreadable: gates === undefined && OPTIONS.gates in annotations,
    maxUnavailable: read(OPTIONS.maxUnavailable, parseMaxUnavailable, { value: 1, percent: false }),
    window: read<Window | undefined>(OPTIONS.window, parseWindow, settings.window, true),
    hold: read(OPTIONS.hold, parseHold, false, true),
  };
  if (options.strategy === 'evict' && !settings.allowEviction && !kind.runsJobs) {
    const problem = 'evict needs the setting allowEviction';
    warnings.push(badAnnotation(OPTIONS.strategy, `${problem}; restarts wait`));
    brokenGuard ??= `${OPTIONS.strategy}: ${problem}`;
  }
  return { ...options, brokenGuard, warnings: [...warnings, ...withoutEffect(workload)] };
}
