// Translates the flags and environment of one peer (Reloader or Wave) into Reroll's settings.
import * as keys from '../../model/annotations.ts';
import { IGNORE, MATCH } from '../../model/names.ts';
import { describeIssues } from '../../model/parsed.ts';
import { settingsSchema, type SettingsInput } from '../../model/settings.ts';
import { parseFlags, type Flags } from './go-flags.ts';
import type { Peer } from './peers.ts';

export interface Translation {
  peer: Peer;
  /** Its `kinds` lists every kind that the peer restarts. */
  settings: SettingsInput;
  /** Maps a default annotation key to the custom key that the peer reads instead. */
  renamed: ReadonlyMap<string, string>;
  watchesCsi: boolean;
  notes: string[];
}

export const PAUSED_AT = 'deployment.reloader.stakater.com/paused-at';
export const USUAL_KINDS = ['Deployment', 'StatefulSet', 'DaemonSet'] as const;

const RENAMING_FLAGS = {
  'auto-annotation': keys.AUTO,
  'configmap-auto-annotation': keys.typedAuto('configmap'),
  'secret-auto-annotation': keys.typedAuto('secret'),
  'configmap-annotation': keys.reloadList('configmap'),
  'secret-annotation': keys.reloadList('secret'),
  'configmap-exclude-annotation': keys.excludeList('configmap'),
  'secret-exclude-annotation': keys.excludeList('secret'),
  'auto-search-annotation': keys.SEARCH,
  'search-match-annotation': MATCH,
  'ignore-annotation': IGNORE,
  'pause-deployment-annotation': keys.PAUSE_PERIOD,
  'pause-deployment-time-annotation': PAUSED_AT,
};
const RELOADER_SWITCHES = ['auto-reload-all', 'enable-csi-integration', 'alert-on-reload'];
/** Flags that only configure the peer's own process, and so need no translation. */
const PROCESS_FLAGS =
  /^(log-|zap-|leader-election|(metrics|health|pprof)-addr$|enable-(ha|pprof)$|sync-(period|after-restart)$|kubeconfig$|alert-|v$|logtostderr$)/;

/** Reloader also takes `key:value`, and `*` for any value. */
const selectorOf = (items: string[]) =>
  items.map((item) => item.replace(':', '=').replace(/=\*$/, '')).join(',') || undefined;

function scopeOf(flags: Flags, { env }: Peer): SettingsInput {
  const listed = flags.list('namespaces');
  const namespaces = listed.length > 0 ? listed : keys.splitList(env.get('KUBERNETES_NAMESPACE'));
  const [ignoreNamespaces, selector] = [flags.list('namespaces-to-ignore'), flags.list('namespace-selector')];
  // Reloader honours these two only when it watches every namespace.
  if (namespaces.length > 0) return { namespaces };
  return { ...(ignoreNamespaces.length > 0 && { ignoreNamespaces }), namespaceSelector: selectorOf(selector) };
}

function notifyOf(flags: Flags, { env }: Peer, isV2: boolean, notes: string[]): SettingsInput['notify'] {
  const alerts = isV2 ? flags.text('alert-webhook-url') : env.get('ALERT_ON_RELOAD') === 'true';
  if (!alerts) return undefined;
  const sink = (flags.text('alert-sink') ?? env.get('ALERT_SINK'))?.trim().toLowerCase();
  const type = (['slack', 'teams', 'gchat'] as const).find((one) => one === sink) ?? 'webhook';
  notes.push(
    "Store the alerts' URL as the SecureString /reroll/STAGE/notify/alerts. Reroll's messages have their own format.",
  );
  return [{ type, secret: 'alerts', on: ['restart'] }];
}

function fromReloader(peer: Peer, notes: string[]) {
  const isV2 = /:v?2\.[^/]*$/.test(peer.image);
  // Version 2 also takes each flag from the environment.
  const fromEnv = (name: string) => (isV2 ? peer.env.get(name.toUpperCase().replaceAll('-', '_')) : undefined);
  const flags = parseFlags(peer.args, RELOADER_SWITCHES, fromEnv);
  const says = (name: string) => (isV2 ? /^\s*(true|1|yes)\s*$/i : /^true$/).test(flags.text(name) ?? '');
  const ignoredSources = flags.list('resources-to-ignore').map((item) => item.toLowerCase());
  const ignoredKinds = flags.list('ignored-workload-types');
  const strategy = flags.text('reload-strategy') === 'annotations' ? 'annotations' : undefined;
  const dryRun = flags.text('webhook-url') ? true : undefined;

  const settings: SettingsInput = {
    strategy,
    autoReloadAll: flags.isOn('auto-reload-all') || undefined,
    reloadOnCreate: says('reload-on-create') ? undefined : false,
    reloadOnDelete: says('reload-on-delete') || undefined,
    ...scopeOf(flags, peer),
    sourceSelector: selectorOf(flags.list('resource-label-selector')),
    ignoreSources: ignoredSources.includes('configmaps') ? ['configmap/*'] : undefined,
    secrets: ignoredSources.includes('secrets') ? 'none' : undefined,
    kinds: [
      ...USUAL_KINDS,
      ...(['CronJob', 'Job'] as const).filter((kind) => !ignoredKinds.includes(`${kind.toLowerCase()}s`)),
      ...(says('is-Argo-Rollouts') ? (['Rollout'] as const) : []),
      ...((flags.text('is-openshift') ?? (isV2 ? 'auto' : 'false')) === 'false' ? [] : (['DeploymentConfig'] as const)),
    ],
    notify: notifyOf(flags, peer, isV2, notes),
    dryRun,
  };
  if (dryRun) notes.push('With --webhook-url, Reloader restarts nothing, hence dryRun. Reroll does not call that URL.');
  if (isV2 || strategy) {
    notes.push("This Reloader's stamp has a time in it, so while both run, a change may roll the pods twice.");
  }
  const renamed = Object.entries(RENAMING_FLAGS).flatMap(([flag, usual]) => {
    const key = flags.text(flag) || usual;
    return key === usual ? [] : [[usual, key] as const];
  });
  return { flags, settings, renamed: new Map(renamed), watchesCsi: flags.isOn('enable-csi-integration') };
}

function fromWave(peer: Peer, notes: string[]) {
  const flags = parseFlags(peer.args, ['enable-webhooks']);
  const namespaces = flags.list('namespaces');
  if (flags.isOn('enable-webhooks')) {
    notes.push("Reroll has no webhook. Delete Wave's MutatingWebhookConfiguration when you remove Wave.");
  }
  if ([flags.text('update-rate'), flags.text('update-burst')].some(Boolean)) {
    notes.push('Reroll has no limit on the rate of updates. To pace restarts, set maxConcurrentRollouts.');
  }
  const settings: SettingsInput = { ...(namespaces.length > 0 && { namespaces }), kinds: [...USUAL_KINDS] };
  return { flags, settings, renamed: new Map<string, string>(), watchesCsi: false };
}

export function translate(peer: Peer): Translation {
  const notes: string[] = [];
  const { flags, ...translated } = (peer.tool === 'wave' ? fromWave : fromReloader)(peer, notes);
  const where = `${peer.workload} in ${peer.namespace}`;
  // Ignoring such a flag would make Reroll restart more than the peer does.
  const { error } = settingsSchema.safeParse(translated.settings);
  if (error) throw new Error(`a flag of ${where} makes no valid setting: ${describeIssues(error)}`);
  // Names only: a value may be a secret.
  const unknown = flags.unread().filter((name) => !PROCESS_FLAGS.test(name));
  if (unknown.length > 0) notes.push(`No setting stands for --${unknown.join(', --')} of ${where}.`);
  if (peer.unread.length > 0) {
    notes.push(`You may not read ${peer.unread.join(', ')}, so what ${where} takes from there is left out.`);
  }
  return { peer, ...translated, notes };
}
