import { openHold, type HoldFlags } from '../fleet/holds.ts';
import { say } from '../output/terminal.ts';

/** This is the emergency stop, so it asks for no confirmation and needs neither the function nor a cluster. */
export async function hold(id: string | undefined, options: HoldFlags): Promise<void> {
  const { stack, set, subject, held } = await openHold(id, options);
  if (!held) await set(true);
  say(
    held ? `A hold is on ${subject} already.` : `Held ${subject}. Within 10 s no new restart begins.`,
    `Changes are noted, and roll after: reroll release ${id ?? '--all'} ${stack.flag}`,
  );
}
