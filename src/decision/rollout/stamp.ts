import { formatTime, SECOND } from '../../model/duration.ts';
import { isJsonObject, pointerTo, valueAt, type PatchOperation } from '../../model/json.ts';
import { LAST_RELOADED_FROM, RESTARTED_AT, WAVE_HASH } from '../../model/names.ts';
import { restartsInPlace, type Workload } from '../../model/workload.ts';
import type { DecisionContext } from '../context.ts';
import type { Drift } from '../drift/drift.ts';
import type { ObservedSource } from '../drift/observed-source.ts';
import { currentWaveHash } from '../peers/stamps.ts';
import { DELETED_HASH, reloaderContainer, reloaderHash, reloaderVariable } from '../peers/reloader.ts';
import { hasOlderPods, isOnDelete, rolloutStatus } from './rollout-status.ts';

export interface Stamp {
  operations: readonly PatchOperation[];
  /** The whole template once they are made. */
  template: unknown;
}

/** Edits a copy of the template, and keeps each edit as a patch operation. */
function templateEditor({ target, rawTemplate }: Workload) {
  const template = structuredClone(rawTemplate);
  const operations: PatchOperation[] = [];

  function put(op: PatchOperation['op'], parent: unknown, path: readonly (string | number)[], value: unknown) {
    if (typeof parent === 'object' && parent !== null) Reflect.set(parent, path.at(-1) ?? '', structuredClone(value));
    operations.push({ op, path: pointerTo(...target.kind.templatePath, ...path), value });
  }

  function annotate(key: string, value: string) {
    const path = ['metadata', 'annotations', key];
    if (valueAt(template, path) === value) return;
    for (const depth of [1, 2]) {
      if (isJsonObject(valueAt(template, path.slice(0, depth)))) continue;
      put('add', valueAt(template, path.slice(0, depth - 1)), path.slice(0, depth), {});
    }
    put('add', valueAt(template, path.slice(0, 2)), path, value);
  }

  // In place or at the end, because a variable may refer to the ones before it.
  function setVariable(index: number, name: string, value: string) {
    const containers = valueAt(template, ['spec', 'containers']);
    const container: unknown = Array.isArray(containers) ? containers[index] : undefined;
    const path = ['spec', 'containers', index, 'env'];
    const env = valueAt(container, ['env']);
    if (!Array.isArray(env)) return put('add', container, path, [{ name, value }]);
    const at = env.findLastIndex((variable) => valueAt(variable, ['name']) === name);
    if (at < 0) put('add', env, [...path, env.length], { name, value });
    else if (valueAt(env[at], ['value']) !== value) put('replace', env, [...path, at], { name, value });
  }

  return { template, operations, annotate, setVariable };
}

function lastReloadedFrom({ watch, value }: ObservedSource, { namespace, template }: Workload, now: number): string {
  return JSON.stringify({
    type: watch.kind.toUpperCase(),
    name: watch.name,
    namespace: watch.namespace ?? namespace,
    hash: value.fingerprint,
    containerRefs: [template?.spec.containers[reloaderContainer(watch.references)]?.name],
    observedAt: Math.floor(now / SECOND),
  });
}

export function stampFor(context: DecisionContext, { due }: Drift): Stamp {
  const { workload, options, selection, record, snapshot, now } = context;
  if (options.strategy === 'evict') return { operations: [], template: workload.rawTemplate };
  if (restartsInPlace(workload)) {
    // Argo keeps a pod that was created in the very second of `restartAt`.
    const value = formatTime(Math.max(now, workload.spec.restartAt ?? 0) + SECOND);
    return { operations: [{ op: 'add', path: '/spec/restartAt', value }], template: workload.rawTemplate };
  }

  const editor = templateEditor(workload);
  const changed = due.map(({ observed }) => observed).filter(({ state }) => state === 'seen');
  if (options.strategy === 'annotations') {
    const [last] = changed.toSorted((a, b) => b.lastWrite - a.lastWrite);
    if (last) editor.annotate(LAST_RELOADED_FROM, lastReloadedFrom(last, workload, now));
  } else {
    for (const { watch, source } of changed.filter(({ watch }) => watch.rule !== undefined)) {
      const hash = source ? reloaderHash(source) : DELETED_HASH;
      editor.setVariable(reloaderContainer(watch.references), reloaderVariable(watch), hash);
    }
    const wave = selection.waveExtras && currentWaveHash(context, snapshot.sources);
    if (wave) editor.annotate(WAVE_HASH, wave);
  }
  // A hash that comes again gives the current template, or an earlier one whose stale pods would then stay.
  const hasOldPods = hasOlderPods(workload) || (record?.rollout && rolloutStatus(workload) !== 'done');
  const mayRepeat = options.strategy === 'env-vars' && hasOldPods && !isOnDelete(workload);
  if (editor.operations.length === 0 || mayRepeat) editor.annotate(RESTARTED_AT, new Date(now).toISOString());
  return editor;
}
