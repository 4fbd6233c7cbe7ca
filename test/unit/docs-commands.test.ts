import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { buildProgram } from '../../src/cli/program.ts';

/** The words after `reroll`, for each command in a code block or between backticks. */
const commandsIn = (text) =>
  [...text.replaceAll('\\\n', '').matchAll(/(?:^(?:\$ )?|`)reroll ([^`#\n]+)/gm)].map(([, line]) =>
    line.trim().split(/ +/),
  );

function mistakesIn(words, command = buildProgram()) {
  if (command.commands.length > 0 && /^[a-z]/.test(words[0] ?? '')) {
    const next = command.commands.find((one) => one.name() === words[0]);
    return next ? mistakesIn(words.slice(1), next) : [`no command ${words[0]}`];
  }
  const flags = command.options.flatMap(({ long, short }) => [long, short]);
  const unknown = words.filter((word) => word.startsWith('-') && !flags.includes(word));
  return unknown.map((flag) => `${command.name()} has no ${flag}`);
}

test.for(['local', 'rollouts', 'migration', 'deploy', 'clusters', 'fleet', 'runbook', 'reference', 'pipelines', 'run'])(
  'each command and flag in docs/%s.md exists',
  (page) => {
    const commands = commandsIn(readFileSync(`docs/${page}.md`, 'utf8'));
    expect(commands).not.toEqual([]);
    expect(commands.flatMap((words) => mistakesIn(words))).toEqual([]);
  },
);
