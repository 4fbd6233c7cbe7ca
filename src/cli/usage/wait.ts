import type { Command } from 'commander';
import type { WaitOptions } from '../commands/wait.ts';
import { examples, kubeFlags, namespaceOption, outputFlag, withFlags } from '../flags.ts';
import { settingsFlags } from './inspect.ts';

export function addWaitCommand(program: Command): void {
  const wait = program
    .command('wait')
    .description('wait until workloads have only pods with their current config')
    .argument('[kind/name...]', 'workloads, or a configmap or secret for its readers (default: all managed workloads)')
    .addOption(namespaceOption("their namespace (default: the context's)"))
    .option('-l, --selector <selector>', 'only the workloads with these labels')
    .option('--timeout <duration>', 'when to give up', '10m');
  withFlags(wait, kubeFlags, outputFlag, (command) => command.helpOption('-h, --help'), settingsFlags)
    .addHelpText(
      'after',
      examples(
        'reroll wait secret/db -n shop',
        'reroll wait deploy/web sts/db --timeout 5m',
        'reroll wait -l app.kubernetes.io/instance=shop -o json',
      ),
    )
    .action(async (targets: string[], options: WaitOptions) =>
      (await import('../commands/wait.ts')).wait(targets, options),
    );
}
