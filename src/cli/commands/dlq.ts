import { messageOf } from '../../model/parsed.ts';
import { counted, listOf } from '../../model/words.ts';
import type { OutputFlags, StackFlags, YesFlag } from '../flags.ts';
import { withDeadLetters, type Letter } from '../fleet/dead-letters.ts';
import { age } from '../fleet/tables.ts';
import { confirm } from '../output/confirm.ts';
import { table } from '../output/table.ts';
import { say, show } from '../output/terminal.ts';
import { openStack, unknownCluster, type Stack } from '../stack.ts';

const byKey =
  <T>(key: (item: T) => string) =>
  (a: T, b: T) =>
    key(a) < key(b) ? -1 : 1;

function groupsOf(letters: Letter[]) {
  const keyOf = ({ cluster = '', reason }: Letter) => `${cluster} ${reason}`;
  const sorted = letters.toSorted(byKey((letter) => `${keyOf(letter)}\n${letter.sentAt}`));
  return [...Map.groupBy(sorted, keyOf).values()].map((group) => ({
    cluster: group[0]?.cluster,
    reason: group[0]?.reason ?? '',
    namespaces: [
      ...new Set(group.flatMap(({ notice }) => (notice?.scope === 'namespace' ? notice.namespace : []))),
    ].sort(),
    messages: group.map(({ id, sentAt, body }) => ({ id, sentAt, body })),
  }));
}

function showLetters(options: OutputFlags, letters: Letter[], unread: number): void {
  const now = new Date().toISOString();
  const groups = groupsOf(letters);
  const rows = groups.map(({ cluster = '-', reason, namespaces, messages }) => [
    cluster,
    `${messages.length}`,
    age(messages[0]?.sentAt ?? now, now),
    listOf(namespaces) || '-',
    reason,
  ]);
  show(options, { groups, unread }, () =>
    rows.length === 0 ? [] : table(['CLUSTER', 'MESSAGES', 'OLDEST', 'NAMESPACES', 'REASON'], rows),
  );
}

/** The dead letters of one cluster, or of all. A disconnected cluster may still have some. */
async function choose(stack: Stack, id: string | undefined, letters: Letter[], unread: number): Promise<Letter[]> {
  const chosen = letters.filter(({ cluster }) => id === undefined || cluster === id);
  if (unread > 0) say(`About ${counted(unread, 'message')} could not be read now. Run this again in two minutes.`);
  else if (chosen.length === 0) {
    if (id !== undefined && !(await stack.registry.get(id))) throw await unknownCluster(stack, id);
    say(`There are no dead letters${id === undefined ? '' : ` of ${id}`}.`);
  }
  return chosen;
}

const showChosen = (stack: Stack, id: string | undefined, options: OutputFlags): Promise<Letter[]> =>
  withDeadLetters(stack, async ({ letters, unread }) => {
    const chosen = await choose(stack, id, letters, unread);
    showLetters(options, chosen, unread);
    return chosen;
  });

export async function list(id: string | undefined, options: StackFlags & OutputFlags): Promise<void> {
  await showChosen(await openStack(options), id, options);
}

/** Sends first and deletes after: a duplicate is harmless, a loss is not. */
export async function redrive(id: string | undefined, options: StackFlags): Promise<void> {
  const stack = await openStack(options);
  const known = new Set(await stack.registry.ids());
  await withDeadLetters(stack, async ({ letters, unread, remove }) => {
    const chosen = await choose(stack, id, letters, unread);
    if (chosen.length === 0) return;
    // Invalid messages, and those for unknown clusters, would be dead-lettered again at once.
    const fit = chosen.filter(({ notice }) => notice && (notice.scope === 'fleet' || known.has(notice.cluster)));
    await stack.queue.send(fit.flatMap(({ notice }) => (notice ? { notice } : []))).catch((cause: unknown) => {
      throw new Error(`cannot send to the queue: ${messageOf(cause)}\nNo dead letter was removed.`, { cause });
    });
    await remove(fit);
    say(`Sent ${counted(fit.length, 'notice')} back to the queue.`);
    if (fit.length === chosen.length) return;
    const left = counted(chosen.length - fit.length, 'message');
    say(`Left ${left} that no connected cluster can take. To see why: reroll dlq list ${stack.flag}`);
  });
}

/** Deletes only what was listed, not messages that arrived while the prompt was open. */
export async function purge(id: string | undefined, options: StackFlags & OutputFlags & YesFlag): Promise<void> {
  const stack = await openStack(options);
  const shown = new Set((await showChosen(stack, id, options)).map((letter) => letter.id));
  if (shown.size === 0) return;
  await confirm(options, `delete ${counted(shown.size, 'dead letter')}`);
  await withDeadLetters(stack, async ({ letters, remove }) => {
    const doomed = letters.filter((letter) => shown.has(letter.id));
    await remove(doomed);
    say(`Deleted ${counted(doomed.length, 'dead letter')}.`);
    if (doomed.length < shown.size) say('The others could not be read now. Run this again in two minutes.');
  });
}
