// What will change for one workload when Reroll takes over.
import * as z from 'zod';
import { CSI_ANNOTATIONS, PAUSE_PERIOD, reloadList, splitList } from '../../model/annotations.ts';
import { type Watch, type WorkloadConfig } from '../../decision/queries.ts';
import { helmReleaseOf } from '../../model/helm.ts';
import { valueAt } from '../../model/json.ts';
import { SOURCE_KINDS } from '../../model/kinds.ts';
import { IGNORE, isObjectName, MATCH } from '../../model/names.ts';
import type { Settings } from '../../model/settings.ts';
import { listOf } from '../../model/words.ts';
import type { Workload } from '../../model/workload.ts';
import { forShell } from '../output/shell.ts';
import type { Placed } from './combine.ts';
import { TOOL_NAMES } from './peers.ts';
import { covers, watchedBy, settingsOf, configIn, type Watched } from './watched.ts';
import { PAUSED_AT, type Translation } from './translate.ts';

type Code =
  | 'paused'
  | 'unschedulable'
  | 'csi'
  | 'renamed-annotation'
  | 'job'
  | 'no-longer-watched'
  | 'newly-watched'
  | 'unread-keys'
  | 'exact-name'
  | 'pause-period'
  | 'helm-wait';

export interface Difference {
  namespace: string;
  /** In kubectl's form, such as `deployment/web`. */
  object: string;
  code: Code;
  message: string;
  /** A command that fixes it. */
  fix: string | null;
}
type Found = Pick<Difference, 'code' | 'message'> & { fix?: string };

const SCHEDULING_DISABLED = 'wave.pusher.com/scheduling-disabled';
const volumesSchema = z.array(z.object({ csi: z.object({ driver: z.string() }).optional() })).catch([]);

const patchCommand = ({ namespace, id }: Workload, patch: object) =>
  `kubectl -n ${forShell(namespace)} patch ${forShell(id)} --type merge -p ${forShell(JSON.stringify(patch))}`;

/** Changes that Reloader or Wave made to a workload, and that nothing will revert once the tool is removed. */
function leftovers(workload: Workload, translations: readonly Translation[]): Found[] {
  const { annotations, spec } = workload;
  const found: Found[] = [];
  const pausedKeys = [...translations.flatMap(({ renamed }) => renamed.get(PAUSED_AT) ?? []), PAUSED_AT];
  const pausedKey = pausedKeys.find((key) => annotations[key]);
  if (spec.paused && pausedKey !== undefined) {
    found.push({
      code: 'paused',
      message: 'Reloader has paused it, and Reroll never resumes a Deployment',
      fix: patchCommand(workload, { metadata: { annotations: { [pausedKey]: null } }, spec: { paused: false } }),
    });
  }
  const schedulerName = annotations[SCHEDULING_DISABLED];
  if (schedulerName !== undefined) {
    found.push({
      code: 'unschedulable',
      message: 'Wave has taken its scheduler away until its config exists, and Reroll does not give it back',
      fix: patchCommand(workload, {
        metadata: { annotations: { [SCHEDULING_DISABLED]: null } },
        spec: { template: { spec: { schedulerName: schedulerName || null } } },
      }),
    });
  }
  return found;
}

const allAnnotations = ({ annotations, template }: Workload) => ({
  ...template?.metadata?.annotations,
  ...annotations,
});

function usesCsi(workload: Workload, translation: Translation, { namespace }: Placed): boolean {
  const annotations = allAnnotations(workload);
  if (CSI_ANNOTATIONS.some((key) => key in annotations)) return true;
  const volumes = volumesSchema.parse(valueAt(workload.rawTemplate, ['spec', 'volumes']));
  const { rules } = configIn(workload, namespace, settingsOf(translation)).selection;
  const picksByUse = Object.values(rules).every(({ auto, search }) => auto || search);
  return picksByUse && volumes.some(({ csi }) => csi?.driver === 'secrets-store.csi.k8s.io');
}

function underReloader(placed: Placed, translation: Translation, reach: Watched): Found[] {
  const { workload } = placed;
  const annotations = allAnnotations(workload);
  const found: Found[] = [];
  if (translation.watchesCsi && usesCsi(workload, translation, placed)) {
    const message = 'a change of its SecretProviderClass will restart nothing: sync it to a Secret, and watch that';
    found.push({ code: 'csi', message });
  }
  for (const [usual, key] of translation.renamed) {
    if ([PAUSED_AT, MATCH, IGNORE].includes(usual) || !(key in annotations) || usual in annotations) continue;
    found.push({
      code: 'renamed-annotation',
      message: `Reroll does not read ${key}: add ${usual} with the same value`,
    });
  }
  if (!reach.managed) return found;
  const items = SOURCE_KINDS.flatMap((kind) => splitList(annotations[reloadList(kind)]));
  const dotted = items.filter((item) => item.includes('.') && isObjectName(item));
  if (dotted.length > 0) {
    const message = `${listOf(dotted)} will match only itself, where Reloader takes "." for any character`;
    found.push({ code: 'exact-name', message });
  }
  if (workload.kind.name === 'Deployment' && PAUSE_PERIOD in workload.annotations) {
    found.push({ code: 'pause-period', message: 'it will wait for its pause-period without being paused' });
  }
  return found;
}

function asJob({ kind, spec }: Workload, isManaged: boolean): Found {
  const say = (message: string): Found => ({ code: 'job', message });
  if (!isManaged)
    return say(`a change will run nothing: Reroll runs a ${kind.name} only if it is annotated and in kinds`);
  if (spec.suspend) return say('it is suspended, so a change will run nothing');
  return kind.name === 'Job'
    ? say('a change will run a copy under a new name once it has finished, where Reloader deletes and recreates it')
    : say('a change will run one Job, within its concurrencyPolicy, which Reloader ignores');
}

/** Like Reroll, Wave watches only the referenced keys, except for the `items` of a plain volume. */
const isNarrower = ({ keys, references }: Watch, byReloader: boolean) =>
  keys !== undefined && (byReloader || references.some(({ via }) => via === 'volume'));

/** Wave does not look at an init container's environment. */
const isSeenByWave = ({ references }: Watch) =>
  references.length === 0 ||
  references.some(({ usedBy, via }) => usedBy !== 'init' || via === 'volume' || via === 'projected');

function watchChanges(before: Map<Translation, Watched>, after: Pick<WorkloadConfig, 'watches' | 'managed'>): Found[] {
  const watchers = new Map<string, string>();
  for (const [{ peer }, { watches }] of before) {
    for (const { id } of peer.tool === 'wave' ? watches.filter(isSeenByWave) : watches) {
      if (watchers.get(id) !== TOOL_NAMES.reloader) watchers.set(id, TOOL_NAMES[peer.tool]);
    }
  }
  const kept = after.watches.filter(({ id }) => watchers.has(id));
  const lost = [...watchers.keys()].filter((id) => !kept.some((watch) => watch.id === id));
  const gained = after.watches.map(({ id }) => id).filter((id) => !watchers.has(id));
  const narrowed = kept
    .filter((watch) => isNarrower(watch, watchers.get(watch.id) === TOOL_NAMES.reloader))
    .map(({ id, keys = [] }) => `${id} (${listOf(keys)})`);
  // A name pattern adds no entry to `watches`, so compare `managed` too.
  const wasManaged = [...before.values()].some(({ managed }) => managed);
  if (wasManaged && !after.managed && lost.length === 0) lost.push('the sources of its pattern');
  if (!wasManaged && after.managed && gained.length === 0) gained.push('the sources of its pattern');
  const all: [Code, string[], string][] = [
    ['no-longer-watched', lost, `a change of ${listOf(lost)} will no longer restart it`],
    ['newly-watched', gained, `a change of ${listOf(gained)} will restart it, which it does not today`],
    ['unread-keys', narrowed, `only the keys that it reads will restart it: ${listOf(narrowed)}`],
  ];
  return all.flatMap(([code, sources, message]) => (sources.length > 0 ? [{ code, message }] : []));
}

/** A watch patches the workload before Helm first looks at it, and a queue does not. A checksum needs neither. */
function underHelm({ annotations, template, kind, namespace, id }: Workload): Found[] {
  const release = helmReleaseOf(annotations);
  const hasChecksum = Object.keys(template?.metadata?.annotations ?? {}).some((key) => /checksum/i.test(key));
  if (!release || hasChecksum || kind.runsJobs) return [];
  return [
    {
      code: 'helm-wait',
      message: `an upgrade of the Helm release ${release.name} that changes only config will end before the restart, so --atomic and --wait will not catch bad config: add a checksum to the chart, or wait after the upgrade and roll back if that fails`,
      fix: `reroll wait ${forShell(id)} -n ${forShell(namespace)}`,
    },
  ];
}

export function differencesOf(placed: Placed, translations: readonly Translation[], settings: Settings): Difference[] {
  const { workload, namespace } = placed;
  const covering = translations.filter((one) => covers(settingsOf(one), workload, namespace));
  const before = new Map(covering.map((one) => [one, watchedBy(one, workload, namespace)]));
  const after = covers(settings, workload, namespace)
    ? configIn(workload, namespace, settings)
    : { watches: [], managed: false };
  const wasManaged = [...before.values()].some(({ managed }) => managed);
  const isJob = workload.kind.runsJobs && wasManaged;
  const found = [
    ...leftovers(workload, translations),
    ...[...before].flatMap(([one, reach]) => (one.peer.tool === 'reloader' ? underReloader(placed, one, reach) : [])),
    ...(isJob ? [asJob(workload, after.managed)] : []),
    ...(isJob && !after.managed ? [] : watchChanges(before, after)),
    ...(wasManaged && after.managed ? underHelm(workload) : []),
  ];
  const distinct = new Map(found.map((one) => [one.message, one])).values();
  return [...distinct].map(({ code, message, fix = null }) => ({
    namespace: namespace.name,
    object: workload.id,
    code,
    message,
    fix,
  }));
}
