import { isHeld, withHold } from '../../fleet/hold.ts';
import type { StackFlags } from '../flags.ts';
import { openStack, unknownCluster } from '../stack.ts';
import { UsageError } from '../usage-error.ts';

export interface HoldFlags extends StackFlags {
  all?: boolean;
}

/** The hold on one cluster, or with `--all` the separate fleet-wide hold, which is stored in `defaults`. */
export async function openHold(id: string | undefined, flags: HoldFlags) {
  if ((id === undefined) === (flags.all === undefined)) throw new UsageError('name one cluster, or give --all');
  const stack = await openStack(flags);
  const name = id === undefined ? 'defaults' : (`clusters/${id}` as const);

  async function read(): Promise<string | undefined> {
    const text = await stack.store.get(name);
    if (text === undefined && id !== undefined) throw await unknownCluster(stack, id);
    return text;
  }

  /** Reads the parameter again, since it may have changed while a confirmation prompt was open. */
  async function set(hold: boolean): Promise<void> {
    const text = withHold(hold, await read());
    if (!text.ok) throw new Error(`registry parameter ${name}: ${text.error}. Until it is fixed, it restarts nothing`);
    await stack.store.put(name, text.value);
  }

  return { stack, set, subject: id ?? 'the fleet', held: isHeld(await read()) };
}
