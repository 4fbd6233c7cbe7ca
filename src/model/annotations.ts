import type { SourceKind } from './kinds.ts';
import { HOLD } from './names.ts';

const RELOADER = 'reloader.stakater.com';

export const AUTO = `${RELOADER}/auto`;
export const SEARCH = `${RELOADER}/search`;
export const PAUSE_PERIOD = `deployment.${RELOADER}/pause-period`;
export const typedAuto = (kind: SourceKind) => `${kind}.${RELOADER}/auto`;
export const reloadList = (kind: SourceKind) => `${kind}.${RELOADER}/reload`;
export const excludeList = (kind: SourceKind) => `${kind}s.exclude.${RELOADER}/reload`;
export const CSI_ANNOTATIONS = [`secretproviderclass.${RELOADER}/auto`, `secretproviderclass.${RELOADER}/reload`];

export const WAVE_OPT_IN = 'wave.pusher.com/update-on-config-change';
export const waveExtras = (kind: SourceKind) => `wave.pusher.com/extra-${kind}s`;

export const OPTIONS = {
  strategy: 'reroll/strategy',
  quietPeriod: 'reroll/quiet-period',
  after: 'reroll/after',
  gates: 'reroll/readiness-gates',
  maxUnavailable: 'reroll/max-unavailable',
  rolloutTimeout: 'reroll/rollout-timeout',
  window: 'reroll/window',
  hold: HOLD,
} as const;

/** The options that keep a restart back. One that stands where it is not read must not fail in silence. */
export const GUARDS = [OPTIONS.hold, OPTIONS.window, OPTIONS.after, OPTIONS.gates];

/** Go's `ParseBool`, which Reloader uses. */
export function parseBoolean(text: string | undefined): boolean | undefined {
  if (text !== undefined && ['1', 't', 'T', 'true', 'True', 'TRUE'].includes(text)) return true;
  if (text !== undefined && ['0', 'f', 'F', 'false', 'False', 'FALSE'].includes(text)) return false;
  return undefined;
}

export const splitList = (text: string | undefined): string[] =>
  (text ?? '')
    .split(',')
    .map((item) => item.trim())
    .filter((item) => item !== '');
