import pMap from 'p-map';
import { stringify } from 'yaml';
import { orForbidden } from '../../cluster/errors.ts';
import { listNamespaces } from '../../cluster/namespaces.ts';
import { getWorkload } from '../../cluster/workloads.ts';
import { KINDS } from '../../model/kinds.ts';
import { KIND_NAMES, settingsSchema, type SettingsInput } from '../../model/settings.ts';
import { counted, listOf } from '../../model/words.ts';
import type { KubeFlags, OutputFlags } from '../flags.ts';
import { bareNamespace, byPlace, visibleWorkloads } from '../inspect/read.ts';
import { parseTarget } from '../inspect/target.ts';
import { withKube, type Kube } from '../kube/open.ts';
import { agreedSettings, neededSettings, type Placed } from '../migrate/combine.ts';
import { differencesOf, type Difference } from '../migrate/differences.ts';
import { markedSources } from '../migrate/marked-sources.ts';
import { peerIn, TOOL_NAMES, type Peer, type Tool } from '../migrate/peers.ts';
import { settingsOf } from '../migrate/watched.ts';
import { translate, type Translation } from '../migrate/translate.ts';
import { dim, progress, say, show, type Line } from '../output/terminal.ts';

export interface MigrateOptions extends KubeFlags, OutputFlags {
  namespace?: string;
  from?: Tool;
}

interface Migration {
  context: string;
  from: Pick<Peer, 'tool' | 'namespace' | 'workload' | 'image'>[];
  settings: SettingsInput;
  differences: Difference[];
  notes: string[];
}

type Target = ReturnType<typeof parseTarget>;

async function namedPeer(kube: Kube, { kind, name }: Target, options: MigrateOptions): Promise<Peer> {
  const { namespace = kube.namespace, from } = options;
  const workload = await getWorkload(kube.api, kind, namespace, name);
  const where = `${kind.aliases[0]}/${name} in ${namespace}`;
  if (!workload) throw new Error(`context ${kube.context} has no ${where}: check -n and --context`);
  const peer = await peerIn(kube.api, workload, from);
  if (!peer) throw new Error(`the image of ${where} does not tell what it is: add --from reloader or --from wave`);
  return peer;
}

async function findPeers({ api, context }: Kube, { namespace, from }: MigrateOptions): Promise<Peer[]> {
  const deployments = (await visibleWorkloads(api, [KINDS.Deployment], namespace, [])).sort(byPlace);
  const found = await pMap(deployments, (workload) => peerIn(api, workload), { concurrency: 4 });
  const peers = found.filter((peer) => peer !== undefined).filter(({ tool }) => tool === (from ?? tool));
  if (peers.length > 0) return peers;
  throw new Error(
    `found no ${from ? TOOL_NAMES[from] : 'Reloader or Wave'} in ${namespace ?? `context ${context}`}: check --context, or name it, as in "reroll migrate deploy/NAME -n NAMESPACE --from ${from ?? 'reloader'}"`,
  );
}

/** The workloads that Reloader or Wave may restart today, or Reroll after the migration. */
async function readWorkloads({ api }: Kube, translations: Translation[], notes: string[]): Promise<Placed[]> {
  const all = translations.map(settingsOf);
  const names = all.every(({ namespaces }) => namespaces.length > 0) ? all.flatMap(({ namespaces }) => namespaces) : [];
  const scope = settingsSchema.parse({ namespaces: [...new Set(names)] });
  const kinds = KIND_NAMES.filter((name) => all.some((one) => one.kinds.includes(name))).map((name) => KINDS[name]);
  const lists = await pMap(
    names.length > 0 ? scope.namespaces : [undefined],
    (name) => visibleWorkloads(api, kinds, name, notes),
    {
      concurrency: 4,
    },
  );
  const listed = await orForbidden(listNamespaces(api, scope));
  if (listed === 'forbidden')
    notes.push('You may not read the Namespaces, so their labels and annotations are left out.');
  const namespaces = new Map(listed === 'forbidden' ? [] : listed.map((one) => [one.name, one]));
  return lists
    .flat()
    .sort(byPlace)
    .map((workload) => ({
      workload,
      namespace: namespaces.get(workload.namespace) ?? bareNamespace(workload.namespace),
    }));
}

async function readMigration(kube: Kube, target: Target | undefined, options: MigrateOptions): Promise<Migration> {
  progress('Looking for Reloader and Wave');
  const peers = target ? [await namedPeer(kube, target, options)] : await findPeers(kube, options);
  const translations = peers.map(translate);
  const agreed = agreedSettings(translations);
  const notes = translations.flatMap((translation) => translation.notes);

  progress('Reading the workloads');
  const all = await readWorkloads(kube, translations, notes);
  const settings = neededSettings(agreed, translations, all);
  const parsed = settingsSchema.parse(settings);
  const marked = await pMap(translations, (one) => markedSources(kube.api, one, notes), { concurrency: 1 });
  return {
    context: kube.context,
    from: peers.map(({ tool, namespace, workload, image }) => ({ tool, namespace, workload, image })),
    settings,
    differences: [...all.flatMap((placed) => differencesOf(placed, translations, parsed)), ...marked.flat()],
    notes: [...new Set(notes)],
  };
}

const placeOf = ({ object, namespace }: Difference): string => `${object} in ${namespace}`;

/** In many clusters every workload is from Helm, so these get one entry in all, which does not bury the others. */
function splitOffHelm(differences: readonly Difference[]) {
  const { helm = [], own = [] } = Object.groupBy(differences, ({ code }) => (code === 'helm-wait' ? 'helm' : 'own'));
  return { helm, own };
}

const helmEntry = (found: readonly Difference[]): string[] => [
  `#   ${counted(found.length, 'workload')} from Helm with no checksum of the config (-o json lists each)`,
  `#     ${listOf(found.map(placeOf))}`,
  '#     - an upgrade that changes only config will end before the restart, so --atomic and --wait will not catch bad config',
  '#       Add a checksum to the chart, or run "reroll wait" after "helm upgrade" and roll back if it fails: see docs/gitops.md',
];

/** Everything except the settings is a YAML comment, so the output is a valid settings file. */
function render({ from, settings, differences, notes }: Migration): Line[] {
  const yaml = stringify(settings, { lineWidth: 0 }).trimEnd();
  const { helm, own } = splitOffHelm(differences);
  const listed = [...Map.groupBy(own, placeOf)].flatMap(([title, found]) => [
    `#   ${title}`,
    ...found.flatMap(({ message, fix }) => [`#     - ${message}`, ...(fix === null ? [] : [`#       ${fix}`])]),
  ]);
  if (helm.length > 0) listed.push(...helmEntry(helm));
  return [
    ...from.map((peer) =>
      dim(`# From ${TOOL_NAMES[peer.tool]}: ${peer.workload} in ${peer.namespace} (${peer.image})`),
    ),
    // Not `{}`: the user could not append a setting after that.
    ...(yaml === '{}' ? ['# The default settings match its flags.'] : yaml.split('\n')),
    '',
    ...(notes.length > 0 ? [...notes.map((note) => `# ${note}`), ''] : []),
    ...(listed.length > 0 ? ['# What will differ:', ...listed] : ['# No workload has a difference of its own.']),
  ];
}

export async function migrate(text: string | undefined, options: MigrateOptions): Promise<void> {
  const target = text === undefined ? undefined : parseTarget(text, [KINDS.Deployment, KINDS.StatefulSet]);
  const migration = await withKube(options, (kube) => readMigration(kube, target, options));
  show(options, migration, render);
  const { helm, own } = splitOffHelm(migration.differences);
  const length = own.length + Math.min(helm.length, 1);
  if (length > 0 && options.output === 'text' && !process.stdout.isTTY) {
    say(`Read the comments at the end: ${length === 1 ? 'one thing' : `${length} things`} will differ.`);
  }
}
