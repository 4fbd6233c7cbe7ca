import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { buildProgram } from '../../../src/cli/program.ts';

const leavesOf = (command, path = []) =>
  command.commands.length === 0
    ? [{ name: path.join(' '), command }]
    : command.commands.flatMap((child) => leavesOf(child, [...path, child.name()]));
const NAMES = leavesOf(buildProgram()).map(({ name }) => name);

/** Parses a command line as the CLI would, and gives the name of what it would run. */
async function parsed(line) {
  const program = buildProgram();
  let chosen;
  for (const { name, command } of leavesOf(program)) command.action(() => void (chosen = name));
  await program.parseAsync(
    line
      .replace(/ [#>|].*/, '')
      .trim()
      .split(/ +/)
      .slice(1),
    { from: 'user' },
  );
  return chosen;
}

test.for(NAMES)('%s has examples in its help, and they parse', async (name) => {
  let help = '';
  const { command } = leavesOf(buildProgram()).find((leaf) => leaf.name === name);
  command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  const examples = help.split('\nExamples:\n')[1]?.match(/reroll .*/g) ?? [];
  expect(await Promise.all(examples.map(parsed))).toContain(name);
});

test('the manual has every command', () => {
  const manual = readFileSync('docs/commands.md', 'utf8');
  expect(NAMES.filter((name) => !manual.includes(`\`${name}`))).toEqual([]);
});
