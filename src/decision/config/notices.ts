// What the notices of a pass say about sources and workloads.
import { resourceName, SOURCE_KINDS, SOURCES } from '../../model/kinds.ts';
import { memo } from '../../model/memo.ts';
import type { Write } from '../../model/notice.ts';
import type { Trigger } from '../../model/snapshot.ts';
import { sourceId } from '../../model/source.ts';
import type { Workload } from '../../model/workload.ts';

export interface NoticedWrite extends Pick<Write, 'verb' | 'user' | 'manager' | 'resourceVersion' | 'receivedAt'> {
  at: number;
}

/** A watch event has no time. Its write counts as older than any other, so that a replay moves no time forward. */
const UNDATED = -1;

/** Oldest first, by `sourceId` or `RESOURCE/NAME`. */
const writesByObject = memo(({ writes }: Trigger) => {
  const named = writes.flatMap(({ resource, name, namespace, at, ...rest }) => {
    if (name === undefined) return [];
    const kind = SOURCE_KINDS.find((one) => SOURCES[one].resource === resource);
    const id = kind ? sourceId({ kind, name, namespace }) : `${resource}/${name}`;
    return [{ ...rest, id, at: at === undefined ? UNDATED : Math.max(0, Date.parse(at)) }];
  });
  return Map.groupBy(
    named.sort((a, b) => a.at - b.at),
    ({ id }) => id,
  );
});

export const writesToSource = (trigger: Trigger, id: string): readonly NoticedWrite[] =>
  writesByObject(trigger).get(id) ?? [];

export const writesToWorkload = (
  trigger: Trigger,
  { kind, name }: Pick<Workload, 'kind' | 'name'>,
): readonly NoticedWrite[] => writesByObject(trigger).get(`${resourceName(kind)}/${name}`) ?? [];
