// What a peer (Reloader or Wave) watches for a workload. Reroll follows the same rules, so this runs Reroll's own code
// on the annotations and settings that the peer sees.
import { waveExtras } from '../../model/annotations.ts';
import { memo } from '../../model/memo.ts';
import { configOfWorkload, type Watch } from '../../decision/queries.ts';
import { SOURCE_KINDS } from '../../model/kinds.ts';
import type { Namespace } from '../../model/metadata.ts';
import { isNamespaceName } from '../../model/names.ts';
import { isInScope } from '../../model/scope.ts';
import type { Labels } from '../../model/selector.ts';
import { settingsSchema, type Settings } from '../../model/settings.ts';
import { NO_NOTICE } from '../../model/snapshot.ts';
import type { Workload } from '../../model/workload.ts';
import { bareNamespace } from '../inspect/read.ts';
import type { Translation } from './translate.ts';

/** What a tool watches for one workload, before any source is read. */
export interface Watched {
  watches: readonly Watch[];
  /** Can be true with no `watches`, if the workload has only a name pattern. */
  managed: boolean;
}

const NOTHING: Watched = { watches: [], managed: false };

export function covers(settings: Settings, workload: Workload, namespace: Namespace): boolean {
  return isInScope(settings, namespace) && settings.kinds.some((name) => name === workload.kind.name);
}

export const configIn = (workload: Workload, namespace: Namespace, settings: Settings) =>
  configOfWorkload(workload, { namespace, names: {}, trigger: NO_NOTICE }, settings);

/** The other namespaces that Wave's `extra-*` annotations refer to. */
export const sharedBy = ({ annotations, namespace }: Workload): string[] =>
  SOURCE_KINDS.flatMap((kind) => annotations[waveExtras(kind)]?.split(',') ?? [])
    .map((item) => item.split('/'))
    .flatMap(([first = '', ...rest]) =>
      rest.length === 1 && first !== namespace && isNamespaceName(first) ? [first] : [],
    );

/** The annotations that the peer reads, with custom keys mapped back to the default ones. */
function asRead(annotations: Labels, { peer, renamed }: Translation): Labels {
  const usual = Object.entries(annotations).filter(
    ([key]) => key.startsWith('wave.pusher.com/') === (peer.tool === 'wave') && !renamed.has(key),
  );
  const others = [...renamed].flatMap(([key, read]) => {
    const value = annotations[read];
    return value === undefined ? [] : [[key, value] as const];
  });
  return Object.fromEntries([...usual, ...others]);
}

export const settingsOf = memo(({ settings }: Translation) => settingsSchema.parse(settings));

export function watchedBy(translation: Translation, workload: Workload, namespace: Namespace): Watched {
  const settings = { ...settingsOf(translation), sharedNamespaces: sharedBy(workload) };
  if (!covers(settings, workload, namespace)) return NOTHING;
  const { template, kind } = workload;
  const seen: Workload = {
    ...workload,
    // Reloader's --auto-reload-all takes in Jobs and CronJobs too.
    kind: { ...kind, runsJobs: undefined },
    annotations: asRead(workload.annotations, translation),
    template: template && {
      metadata: { labels: {}, annotations: asRead(template.metadata?.annotations ?? {}, translation) },
      spec: template.spec,
    },
  };
  // Neither peer reads `auto` on a Namespace.
  const { watches, managed } = configIn(seen, bareNamespace(namespace.name), settings);
  return { watches, managed };
}
