// Annotations that do nothing where they stand. Reconcile warns only of the guards among them.
import * as keys from '../../model/annotations.ts';
import { SOURCE_KINDS } from '../../model/kinds.ts';
import {
  IGNORE,
  LAST_RELOADED_FROM,
  MATCH,
  RECORD,
  REQUESTED_AT,
  RESTARTED_AT,
  ROLLOUT_STRATEGY,
  RUN_OF,
  WAVE_HASH,
} from '../../model/names.ts';
import type { Workload } from '../../model/workload.ts';
import { nearest } from './nearest.ts';

const MAX_EDITS = 3;

const EXTRAS = SOURCE_KINDS.map(keys.waveExtras);
const ON_EITHER = [keys.AUTO, keys.SEARCH, ...SOURCE_KINDS.map(keys.typedAuto), ...SOURCE_KINDS.map(keys.reloadList)];
const ON_WORKLOAD = [
  ...SOURCE_KINDS.map(keys.excludeList),
  ...EXTRAS,
  ...Object.values(keys.OPTIONS),
  keys.WAVE_OPT_IN,
  keys.PAUSE_PERIOD,
  ROLLOUT_STRATEGY,
];
const ON_SOURCE = [MATCH, IGNORE];
const MEANT = [...ON_EITHER, ...ON_WORKLOAD, ...ON_SOURCE, ...keys.CSI_ANNOTATIONS];
const KNOWN = new Set([
  ...MEANT,
  RECORD,
  REQUESTED_AT,
  RESTARTED_AT,
  RUN_OF,
  LAST_RELOADED_FROM,
  WAVE_HASH,
  'deployment.reloader.stakater.com/paused-at',
  'secretproviderclasses.exclude.reloader.stakater.com/reload',
  'wave.pusher.com/scheduling-disabled',
]);
const OURS = /^(reroll|([a-z.]+\.)?reloader\.stakater\.com|wave\.pusher\.com)\//;

function misspelling(key: string): string | undefined {
  if (KNOWN.has(key)) return undefined;
  // A short key is a few edits away from other tools' own.
  const meant = nearest(key, MEANT, Math.min(MAX_EDITS, Math.floor(key.length / 7)));
  if (meant !== undefined) return `there is no such annotation; did you mean ${meant}?`;
  return OURS.test(key) ? 'there is no such annotation' : undefined;
}

function onWorkload(key: string, { annotations }: Workload): string | undefined {
  if (ON_SOURCE.includes(key)) return 'it belongs on a ConfigMap or Secret, and does nothing on a workload';
  if (EXTRAS.includes(key) && !(keys.WAVE_OPT_IN in annotations)) return `it does nothing without ${keys.WAVE_OPT_IN}`;
  return misspelling(key);
}

/** The workload's annotation that keeps this one on the pod template from being read. */
function hider(key: string, { annotations }: Workload): string | undefined {
  const groups = SOURCE_KINDS.map((kind) => [keys.AUTO, keys.SEARCH, keys.typedAuto(kind), keys.reloadList(kind)]);
  const hiders = groups.filter((group) => group.includes(key)).map((group) => group.find((one) => one in annotations));
  return hiders.includes(undefined) ? undefined : hiders[0];
}

function onTemplate(key: string, value: string, workload: Workload): string | undefined {
  // Charts often put one set of annotations in both places.
  if (workload.annotations[key] === value) return undefined;
  if (ON_WORKLOAD.includes(key)) return "it does nothing on the pod template: move it to the workload's own metadata";
  const hiding = hider(key, workload);
  if (hiding !== undefined) return `it is not read on the pod template, because the workload has ${hiding}`;
  return onWorkload(key, workload);
}

export function mistakesOf(workload: Workload): string[] {
  const { annotations, labels, template } = workload;
  const onPods = template?.metadata?.annotations ?? {};
  const found = [
    ...Object.keys(annotations).map((key) => [key, onWorkload(key, workload)]),
    ...Object.entries(onPods).map(([key, value]) => [key, onTemplate(key, value, workload)]),
    ...Object.keys({ ...labels, ...template?.metadata?.labels })
      .filter((key) => MEANT.includes(key) && !(key in annotations) && !(key in onPods))
      .map((key) => [key, 'it is a label here, and counts only as an annotation']),
  ];
  return found.flatMap(([key, problem]) => (problem === undefined ? [] : [`${key}: ${problem}`]));
}
