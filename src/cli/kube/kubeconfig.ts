import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
// The package's index also loads a class for each API type, which takes several times as long.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { User } from '@kubernetes/client-node/dist/config_types.js';
import { LineCounter, parseAllDocuments } from 'yaml';
import * as z from 'zod';
import { messageOf, quote } from '../../model/parsed.ts';
import { decode } from '../decode.ts';
import type { KubeFlags } from '../flags.ts';
import { UsageError } from '../usage-error.ts';

/** The fields of a kubeconfig user that the client library drops. */
const extrasSchema = z.looseObject({
  users: z
    .array(z.object({ name: z.string(), user: z.object({ tokenFile: z.string().optional() }).nullish() }))
    .nullish(),
});
const execSchema = z.looseObject({ command: z.string() });

/** Resolves paths as kubectl does: relative to the file, except a command with no slash, which is looked up in PATH. */
function withPaths(user: User, folder: string, tokenFile: string | undefined): User {
  const exec = execSchema.safeParse(user.exec).data;
  if (exec?.command.includes('/') && !isAbsolute(exec.command)) {
    return { ...user, exec: { ...exec, command: resolve(folder, exec.command) } };
  }
  if (tokenFile === undefined) return user;
  const authProvider = { name: 'tokenFile', config: { tokenFile: resolve(folder, tokenFile) } };
  // The file is what rotates, so it wins over a token beside it.
  return { ...user, token: undefined, authProvider };
}

/** The first document, which is all that kubectl reads. */
function contentOf(path: string): unknown {
  const lineCounter = new LineCounter();
  // The YAML parser's error quotes the file, which could reveal a token.
  const options = { lineCounter, prettyErrors: false, logLevel: 'error', merge: true, uniqueKeys: false } as const;
  const [document] = parseAllDocuments(decode(readFileSync(path)), options);
  const [error] = document?.errors ?? [];
  if (error) throw new Error(`line ${lineCounter.linePos(error.pos[0]).line} is not YAML (${error.code})`);
  return document?.toJS() ?? {};
}

function loadFile(path: string): KubeConfig {
  const config = new KubeConfig();
  const folder = dirname(resolve(path));
  try {
    const content = contentOf(path);
    const extras = extrasSchema.safeParse(content).data;
    if (extras === undefined) throw new Error('it is not a kubeconfig');
    config.loadFromString(JSON.stringify(content), { onInvalidEntry: 'filter' });
    config.makePathsAbsolute(folder);
    const tokenFileOf = ({ name }: User) => extras.users?.find((entry) => entry.name === name)?.user?.tokenFile;
    config.users = config.users.map((user) => withPaths(user, folder, tokenFileOf(user)));
    return config;
  } catch (cause) {
    throw new UsageError(`cannot read the kubeconfig ${path}: ${messageOf(cause)}`, { cause });
  }
}

/** Merges as kubectl does: the first file to define a name wins. The client library's merge rejects duplicates. */
function merge(configs: KubeConfig[]): KubeConfig {
  const merged = new KubeConfig();
  merged.loadFromOptions({
    clusters: configs.flatMap(({ clusters }) => clusters),
    users: configs.flatMap(({ users }) => users),
    contexts: configs.flatMap(({ contexts }) => contexts),
    currentContext: configs.find(({ currentContext }) => currentContext)?.currentContext ?? '',
  });
  return merged;
}

function load(named: string | undefined): KubeConfig {
  if (named !== undefined) return loadFile(named);
  const listed = (process.env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  const paths = listed.length > 0 ? listed : [join(homedir(), '.kube', 'config')];
  const existing = paths.filter((path) => existsSync(path));
  if (existing.length > 0) return merge(existing.map(loadFile));
  if (listed.length > 0 || !process.env.KUBERNETES_SERVICE_HOST) {
    throw new UsageError(`there is no kubeconfig at ${paths.join(' or ')}: name one with --kubeconfig or KUBECONFIG`);
  }
  const inPod = new KubeConfig();
  inPod.loadFromCluster();
  return inPod;
}

/** The chosen context of the kubeconfig, with its cluster and its user. */
export function loadKubeconfig({ kubeconfig, context }: KubeFlags) {
  const config = load(kubeconfig);
  const name = context ?? config.currentContext;
  const chosen = name ? config.getContextObject(name) : null;
  if (chosen === null) {
    const names = [...new Set(config.contexts.map((each) => each.name))];
    const advice =
      names.length > 0 ? `give --context with one of ${names.join(', ')}` : 'name another with --kubeconfig';
    throw new UsageError(`the kubeconfig has no ${name ? `context ${quote(name)}` : 'current context'}: ${advice}`);
  }
  config.setCurrentContext(name);
  const lacks = (what: string) => new UsageError(`the kubeconfig lacks ${what}, which context ${quote(name)} names`);
  const cluster = config.getCurrentCluster();
  if (cluster === null) throw lacks(`the cluster ${quote(chosen.cluster)}`);
  const user = config.getCurrentUser();
  if (chosen.user && user === null) throw lacks(`the user ${quote(chosen.user)}`);
  return { context: chosen, cluster, user };
}
