/** Quotes one argument of a shell command that the user may paste. */
export const forShell = (text: string): string =>
  /^[-\w./]+$/.test(text) ? text : `'${text.replaceAll("'", String.raw`'\''`)}'`;
