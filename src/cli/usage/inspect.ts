import { Option, type Command } from 'commander';
import type { ExplainOptions } from '../commands/explain.ts';
import type { MigrateOptions } from '../commands/migrate.ts';
import type { PlanOptions } from '../commands/plan.ts';
import { clusterIdOption, examples, kubeFlags, namespaceOption, outputFlag, stackFlags, withFlags } from '../flags.ts';

/** Settings live in the registry, which someone inspecting a cluster may have no access to. */
export const settingsFlags = (command: Command) =>
  stackFlags(
    command
      .optionsGroup('The settings to judge by (default: the default ones):')
      .addOption(new Option('--settings <file>', 'a YAML or JSON map of settings').conflicts('id'))
      .addOption(clusterIdOption('those of this cluster of the fleet')),
  ).hook('preAction', () => {
    const named = ['stage', 'local'].find((flag) => command.getOptionValueSource(flag) === 'cli');
    if (named && command.getOptionValue('id') === undefined) command.error(`--${named} needs --id, to name a cluster`);
  });

const inspecting = (command: Command) => withFlags(command, kubeFlags, outputFlag).helpOption('-h, --help');

export function addInspectCommands(program: Command): void {
  const plan = program
    .command('plan')
    .description('show what Reroll would manage, and what it would do now')
    .addOption(namespaceOption("the namespace to look at (default: the context's)"))
    .addOption(new Option('-A, --all-namespaces', 'look at the whole cluster').conflicts('namespace'));
  withFlags(plan, inspecting, settingsFlags)
    .addHelpText(
      'after',
      examples(
        'reroll plan -A',
        'reroll plan -n shop --settings settings.yaml',
        'reroll plan -A --id berlin --stage prod -o json',
      ),
    )
    .action(async (options: PlanOptions) => (await import('../commands/plan.ts')).plan(options));

  const explain = program
    .command('explain')
    .description('say why a workload did or did not restart')
    .argument('<kind/name>', 'the workload, as kubectl takes it')
    .argument('[name]', 'its name, if the kind stands alone')
    .addOption(namespaceOption("its namespace (default: the context's)"));
  withFlags(explain, inspecting, settingsFlags)
    .addHelpText('after', examples('reroll explain deploy/web -n shop', 'reroll explain sts/db -o json'))
    .action(async (first: string, name: string | undefined, options: ExplainOptions) =>
      (await import('../commands/explain.ts')).explain(name === undefined ? first : `${first}/${name}`, options),
    );

  const migrate = program
    .command('migrate')
    .description("print a Reloader's or Wave's flags as settings, and what will differ")
    .argument('[kind/name]', 'its Deployment (default: every one that its image gives away)')
    .addOption(namespaceOption('the namespace that it runs in'))
    .addOption(new Option('--from <tool>', 'which tool it is').choices(['reloader', 'wave']));
  inspecting(migrate)
    .addHelpText(
      'after',
      examples('reroll migrate > settings.yaml', 'reroll migrate deploy/restarter -n ops --from reloader'),
    )
    .action(async (target: string | undefined, options: MigrateOptions) =>
      (await import('../commands/migrate.ts')).migrate(target, options),
    );
}
