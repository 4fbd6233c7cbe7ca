// The closing notes that `plan` and `explain` share, on what could not be read.
import { listOf } from '../../model/words.ts';
import type { Workload } from '../../model/workload.ts';
import type { DryRun } from './dry-run.ts';
import type { KnownRefusals, RefusalReport } from './refusals.ts';
import type { SourceReport } from './sources.ts';
import { isHelmHidden } from './unseen.ts';

export function noteOnUnreadable(sources: readonly SourceReport[], hasRecord: boolean): string[] {
  const ids = new Set(sources.filter(({ state }) => state === 'unreadable').map(({ source }) => source));
  const effect = hasRecord ? 'only the record tells of that' : 'pods that are stale by that alone may not show';
  return ids.size > 0 ? [`You may not read ${listOf([...ids])}, so ${effect}.`] : [];
}

export const noteOnHelm = (workload: Workload, dryRun: DryRun): string[] =>
  isHelmHidden(workload, dryRun)
    ? ["Helm's Secrets could not be listed, so a wait for a release shows only once Reroll has recorded it."]
    : [];

export function noteOnRefusal(refusal: RefusalReport | null, { events }: KnownRefusals): string[] {
  if (refusal?.from === 'event') return ['Only an Event tells you of the refusal, so it may have ended since.'];
  return !refusal && events === 'forbidden' ? ['You may not list Events, so a refused write may not show.'] : [];
}
