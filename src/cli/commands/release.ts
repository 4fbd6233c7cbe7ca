import { PROPAGATION_DELAY } from '../../fleet/registry.ts';
import { HOLD, SYSTEM_NAMESPACE } from '../../model/names.ts';
import { NOTICE_VERSION as version } from '../../model/notice.ts';
import { messageOf } from '../../model/parsed.ts';
import { counted } from '../../model/words.ts';
import type { OutputFlags, YesFlag } from '../flags.ts';
import { openHold, type HoldFlags } from '../fleet/holds.ts';
import { readStatuses, type Hold, type ClusterStatus } from '../fleet/cluster-status.ts';
import { heldBack, isHalted } from '../fleet/summary.ts';
import { backlogTable, problemLines } from '../fleet/tables.ts';
import { confirm } from '../output/confirm.ts';
import { say, show } from '../output/terminal.ts';
import type { Stack } from '../stack.ts';

const lift = (hold: Hold, id: string, flag: string): string =>
  ({
    fleet: `the fleet's hold: reroll release --all ${flag}`,
    cluster: `its own hold: reroll release ${id} ${flag}`,
    inside: `a hold from inside: remove ${HOLD} from its Namespace ${SYSTEM_NAMESPACE}`,
  })[hold];

function describeBacklog(freed: ClusterStatus[]): string {
  const waiting = freed.reduce((sum, one) => sum + (one.ok ? one.waiting + one.backlog.filter(isHalted).length : 0), 0);
  const unknown = freed.filter(({ ok }) => !ok).length;
  const unseen = unknown > 0 ? ` and ${counted(unknown, 'cluster')} unseen` : '';
  return `${counted(waiting, 'workload')} waiting${unseen}`;
}

/**
 * Held workloads are not requeued, so send a notice. The delay lets every instance of reconcile see the hold lifted.
 */
async function requeue({ queue, flag }: Stack, freed: ClusterStatus[]): Promise<void> {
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
  const statuses = await readStatuses(stack, id);
  const freed = statuses
    .filter(({ holds }) => holds.length === 1 && holds[0] === own)
    .map((one) => (one.ok ? heldBack(one) : one));

  show(options, { clusters: freed }, () => backlogTable(freed));
  say(
    ...problemLines(freed, stack.flag),
    ...statuses.flatMap((one) =>
      one.holds.filter((hold) => hold !== own).map((hold) => `${one.id} stays under ${lift(hold, one.id, stack.flag)}`),
    ),
  );
  if (!held) return say(`There is no hold on ${subject} itself.`);

  await confirm(options, `release ${subject}, with ${describeBacklog(freed)}`);
  await set(false);
  await requeue(stack, freed);
  say(
    `Released ${subject}, with ${describeBacklog(freed)}. To follow: reroll status ${id ? `${id} ` : ''}${stack.flag}`,
  );
}
