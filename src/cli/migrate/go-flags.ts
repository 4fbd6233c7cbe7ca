import { parseBoolean } from '../../model/annotations.ts';

export interface Flags {
  /** The last value given. */
  text: (name: string) => string | undefined;
  isOn: (name: string) => boolean;
  /** Every item of a flag that may be repeated, or hold a list. */
  list: (name: string) => string[];
  /** The flags that were given but never read through this interface. */
  unread: () => string[];
}

/** Reads a Go program's command line. `switches` take no value unless it follows a `=`. */
export function parseFlags(
  args: readonly string[],
  switches: readonly string[],
  otherwise: (name: string) => string | undefined = () => undefined,
): Flags {
  const given = new Map<string, string[]>();
  for (const [index, arg] of args.entries()) {
    const [, name, attached] = /^--?([a-zA-Z][-\w]*)(?:=(.*))?$/s.exec(arg) ?? [];
    if (name === undefined) continue;
    const value = attached ?? (switches.includes(name) ? 'true' : (args[index + 1] ?? ''));
    given.set(name, [...(given.get(name) ?? []), value]);
  }

  const asked = new Set<string>();
  function valuesOf(name: string): string[] {
    asked.add(name);
    return given.get(name) ?? [otherwise(name) ?? []].flat();
  }
  return {
    text: (name) => valuesOf(name).at(-1),
    isOn: (name) => parseBoolean(valuesOf(name).at(-1)) === true,
    // A list is CSV, and Reloader's chart puts a selector in quotes.
    list: (name) =>
      valuesOf(name)
        .flatMap((value) => value.replaceAll('"', '').split(','))
        .map((item) => item.trim())
        .filter(Boolean),
    unread: () => [...given.keys()].filter((name) => !asked.has(name)),
  };
}
