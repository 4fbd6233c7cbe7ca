import { PROPAGATION_DELAY } from '../../fleet/registry.ts';
import { HOLD, SYSTEM_NAMESPACE } from '../../model/names.ts';
import { NOTICE_VERSION as version } from '../../model/notice.ts';
import { messageOf } from '../../model/parsed.ts';
import { counted } from '../../model/words.ts';
import type { OutputFlags, YesFlag } from '../flags.ts';
import { openHold, type HoldFlags } from '../fleet/holds.ts';
import { readStandings, type Hold, type Standing } from '../fleet/standing.ts';
import { backlogTable, troubles } from '../fleet/tables.ts';
import { confirm } from '../output/confirm.ts';
import { say, show } from '../output/terminal.ts';
import type { Stack } from '../stack.ts';

const lift = (hold: Hold, id: string, flag: string): string =>
  ({
    fleet: `the fleet's hold: reroll release --all ${flag}`,
    cluster: `its own hold: reroll release ${id} ${flag}`,
    inside: `a hold from inside: remove ${HOLD} from its Namespace ${SYSTEM_NAMESPACE}`,
  })[hold];

function backlogInWords(freed: Standing[]): string {
  const waiting = freed.reduce((sum, one) => sum + (one.ok ? one.waiting : 0), 0);
  const unknown = freed.filter(({ ok }) => !ok).length;
  const unseen = unknown > 0 ? ` and ${counted(unknown, 'cluster')} unseen` : '';
  return `${counted(waiting, 'workload')} waiting${unseen}`;
}

/** A held workload has no look planned. The delay lets every copy of reconcile see that the hold is gone. */
async function wake({ queue, flag }: Stack, freed: Standing[]): Promise<void> {
  const delay = PROPAGATION_DELAY;
  await queue
    .send(freed.map(({ id }) => ({ notice: { version, scope: 'cluster', cluster: id, writes: [] }, delay })))
    .catch((cause: unknown) => {
      const rest = `The hold is lifted, and the backlog rolls with the next sweep: reroll sweep ID ${flag}`;
      throw new Error(`cannot send to the queue: ${messageOf(cause)}\n${rest}`, { cause });
    });
}

export async function release(id: string | undefined, options: HoldFlags & OutputFlags & YesFlag): Promise<void> {
  const { stack, set, subject, held } = await openHold(id, options);
  const own: Hold = id === undefined ? 'fleet' : 'cluster';
  const standings = await readStandings(stack, id);
  const freed = standings.filter(({ holds }) => holds.length === 1 && holds[0] === own);

  show(options, { clusters: freed }, () => backlogTable(freed));
  say(
    ...troubles(freed, stack.flag),
    ...standings.flatMap((one) =>
      one.holds.filter((hold) => hold !== own).map((hold) => `${one.id} stays under ${lift(hold, one.id, stack.flag)}`),
    ),
  );
  if (!held) return say(`There is no hold on ${subject} itself.`);

  await confirm(options, `release ${subject}, with ${backlogInWords(freed)}`);
  await set(false);
  await wake(stack, freed);
  say(
    `Released ${subject}, with ${backlogInWords(freed)}. To follow: reroll status ${id ? `${id} ` : ''}${stack.flag}`,
  );
}
