import { InvalidArgumentError, type Command } from 'commander';
import type { RunOptions } from '../commands/run.ts';
import { examples, filled, kubeconfigFlag } from '../flags.ts';
import type { ListenAddress } from '../run/server.ts';

const ADDRESS = /^(?:(?:\[(?<ipv6>[\da-f:.]+)\]|(?<name>[\w.-]*)):)?(?<port>\d{1,5})$/i;

function listenAddress(text: string): ListenAddress {
  const { ipv6, name, port } = ADDRESS.exec(text)?.groups ?? {};
  if (port !== undefined && Number(port) <= 65_535) return { host: ipv6 || name || '127.0.0.1', port: Number(port) };
  throw new InvalidArgumentError('Expected a port or HOST:PORT, such as 9090, 0.0.0.0:9090 or [::1]:9090.');
}

export function addRunCommand(program: Command): void {
  kubeconfigFlag(program.command('run'))
    .description('restart workloads as their config changes, from this process, until Ctrl-C')
    .option(
      '--context <name>',
      'a context to act on; repeat it for several (default: the current one)',
      (name: string, earlier: string[] | undefined) => [...(earlier ?? []), filled(name)],
    )
    .option('--settings <file>', 'a YAML or JSON map of settings, for every context')
    .option('--listen <address>', 'serve /healthz and /metrics at HOST:PORT, or at PORT on loopback', listenAddress)
    .addHelpText(
      'after',
      examples(
        'reroll run',
        'reroll run --settings settings.yaml   # with "dryRun: true", it restarts nothing',
        'reroll run --context staging --context prod --listen 9090',
      ),
    )
    .action(async (options: RunOptions) => (await import('../commands/run.ts')).run(options));
}
