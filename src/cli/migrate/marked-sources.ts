import * as z from 'zod';
import type { ClusterApi } from '../../cluster/api.ts';
import { orForbidden } from '../../cluster/errors.ts';
import { list } from '../../cluster/list.ts';
import { pathOf } from '../../cluster/paths.ts';
import { SOURCE_KINDS, SOURCES } from '../../model/kinds.ts';
import { metadataSchema } from '../../model/metadata.ts';
import { IGNORE, MATCH } from '../../model/names.ts';
import { coversNamespace } from '../../model/scope.ts';
import { forShell } from '../output/shell.ts';
import type { Difference } from './differences.ts';
import { settingsOf } from './watched.ts';
import type { Translation } from './translate.ts';

const sourceSchema = z.object({ metadata: metadataSchema });

/** The sources that have `match` or `ignore` under a custom annotation key of this Reloader. */
export async function markedSources(api: ClusterApi, translation: Translation, notes: string[]): Promise<Difference[]> {
  const marks = [...translation.renamed].filter(([usual]) => usual === MATCH || usual === IGNORE);
  if (marks.length === 0) return [];
  const settings = settingsOf(translation);
  const found: Difference[] = [];
  for (const kind of SOURCE_KINDS) {
    const differencesOf = (item: unknown) => {
      const { name, namespace, annotations } = sourceSchema.parse(item).metadata;
      const object = `${kind}/${name}`;
      return marks
        .filter(([usual, key]) => annotations[key] === 'true' && annotations[usual] !== 'true')
        .filter(() => coversNamespace(settings, namespace))
        .map(([usual, key]): Difference => ({
          namespace,
          object,
          code: 'renamed-annotation',
          message: `Reroll does not read ${key}: add ${usual} with the same value`,
          fix: `kubectl -n ${forShell(namespace)} annotate --overwrite ${forShell(object)} ${usual}=true`,
        }));
    };
    for (const scope of settings.namespaces.length > 0 ? settings.namespaces : [undefined]) {
      const listed = await orForbidden(
        list(api, { path: pathOf(SOURCES[kind], scope), metadataOnly: true }, differencesOf),
      );
      if (listed !== 'forbidden') found.push(...listed.flat());
      else
        notes.push(
          `You may not list ${kind}s, so those with ${marks.map(([, key]) => key).join(' or ')} are left out.`,
        );
    }
  }
  return found;
}
