import { isDeepStrictEqual } from 'node:util';
import type { Namespace } from '../../model/metadata.ts';
import { KIND_NAMES, settingsSchema, type SettingsInput } from '../../model/settings.ts';
import type { Workload } from '../../model/workload.ts';
import { UsageError } from '../usage-error.ts';
import { watchedBy, sharedBy, configIn } from './watched.ts';
import { USUAL_KINDS, type Translation } from './translate.ts';

export interface Placed {
  workload: Workload;
  namespace: Namespace;
}

/**
 * Merges the tools' settings into the cluster's one set. Wave has almost none, so it is ignored if Reloader runs too.
 */
export function agreedSettings(translations: readonly Translation[]): SettingsInput {
  const reloaders = translations.filter(({ peer }) => peer.tool === 'reloader');
  const deciding = reloaders.length > 0 ? reloaders : translations;
  const apart = ({ settings }: Translation) => ({ ...settings, namespaces: undefined });
  const [first, ...rest] = deciding;
  const other = first && rest.find((one) => !isDeepStrictEqual(apart(one), apart(first)));
  if (first && other) {
    const [a, b] = [first, other].map(({ peer }) => `${peer.workload} -n ${peer.namespace}`);
    throw new UsageError(`${a} and ${b} have different flags, and a cluster has one set of settings: name one of them`);
  }
  const scopes = deciding.map(({ settings }) => settings.namespaces ?? []);
  const isScoped = scopes.every((scope) => scope.length > 0);
  return { ...first?.settings, namespaces: isScoped ? [...new Set(scopes.flat())].sort() : undefined };
}

/** Each kind and shared namespace widens Reroll's RBAC, so only those that a workload needs are set. */
export function neededSettings(
  agreed: SettingsInput,
  translations: readonly Translation[],
  all: readonly Placed[],
): SettingsInput {
  const managedBy = (translation: Translation) =>
    all.filter(({ workload, namespace }) => watchedBy(translation, workload, namespace).managed);
  const settings = settingsSchema.parse(agreed);
  const isAnnotated = ({ workload, namespace }: Placed) => configIn(workload, namespace, settings).selection.asks;
  const used = new Set(
    translations
      .flatMap(managedBy)
      .filter(isAnnotated)
      .map(({ workload }) => workload.kind.name),
  );
  const usual = new Set<string>(USUAL_KINDS);
  const kinds = KIND_NAMES.filter((name) => usual.has(name) || used.has(name));
  const underWave = translations.filter(({ peer }) => peer.tool === 'wave').flatMap(managedBy);
  const shared = [...new Set(underWave.flatMap(({ workload }) => sharedBy(workload)))].sort();
  return {
    ...agreed,
    kinds: kinds.length > usual.size ? kinds : undefined,
    sharedNamespaces: shared.length > 0 ? shared : undefined,
  };
}
