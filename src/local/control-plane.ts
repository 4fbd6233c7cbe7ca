import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { toolPath } from '../../scripts/launcher/tools.js';
import type { ClusterApi } from '../cluster/api.ts';
import type { Connection } from '../cluster/connection.ts';
import { toYaml } from '../install/manifest.ts';
import { openAdministrator } from './administrator.ts';
import { createCertificate, type Certificate } from './certificate.ts';
import { apiServerFlags, controllerManagerFlags, etcdFlags, filesOf, type Layout } from './control-plane-flags.ts';
import { freePort, LOOPBACK } from './loopback.ts';
import { startNodes, type Nodes } from './nodes/nodes.ts';
import { startProgram } from './program.ts';
import { until } from './until.ts';

export interface ControlPlaneOptions {
  dir: string;
  /** The name of the kubeconfig's context. */
  name?: string;
  certificate?: Certificate;
  /** Appended after our flags, so that these win. */
  apiServerFlags?: readonly string[];
  /** False leaves out the controllers and the nodes, so that no pod is ever made. */
  workloads?: boolean;
  /** Aborts the start. */
  signal?: AbortSignal;
}

export interface ControlPlane {
  server: string;
  certificate: Certificate;
  /** The next four have administrator permissions. */
  token: string;
  kubeconfig: string;
  connection: Connection;
  api: ClusterApi;
  nodes: Nodes | undefined;
  /** Aborted, with the reason, when one of the programs ends by itself. */
  broken: AbortSignal;
  stopApiServer: () => Promise<void>;
  startApiServer: () => Promise<void>;
  pids: () => Record<string, number | undefined>;
  stop: () => Promise<void>;
}

type Part = 'etcd' | 'kube-apiserver' | 'kube-controller-manager';

async function writeCredentials({ dir, certificate }: Layout, name: string, server: string): Promise<string> {
  const files = filesOf(dir);
  const token = randomBytes(24).toString('hex');
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster: { server, 'certificate-authority-data': btoa(certificate.ca) } }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    'current-context': name,
  };
  await writeFile(files.tokens, `${token},admin,admin,system:masters\n`, { mode: 0o600 });
  await writeFile(files.signingKey, privateKey.export({ type: 'sec1', format: 'pem' }), { mode: 0o600 });
  await writeFile(files.kubeconfig, toYaml(kubeconfig), { mode: 0o600 });
  return token;
}

/** A real etcd, kube-apiserver and kube-controller-manager on loopback, with simulated nodes and nothing of Reroll. */
export async function startControlPlane(options: ControlPlaneOptions): Promise<ControlPlane> {
  const { name = 'local', workloads = true } = options;
  const dir = resolve(options.dir);
  await mkdir(dir, { recursive: true, mode: 0o700 });
  const certificate = options.certificate ?? (await createCertificate(dir));
  const layout = { dir, certificate, ports: { etcd: await freePort(), peer: await freePort(), api: await freePort() } };
  const server = `https://${LOOPBACK}:${layout.ports.api}`;
  const token = await writeCredentials(layout, name, server);
  const headers = () => Promise.resolve({ authorization: `Bearer ${token}` });
  const connection = { server, tls: { ca: certificate.ca }, headers };
  const api = openAdministrator(connection);

  const running = new Map<Part, ReturnType<typeof startProgram>>();
  const broken = new AbortController();
  const signal = AbortSignal.any([broken.signal, ...(options.signal ? [options.signal] : [])]);
  let nodes: Nodes | undefined;

  async function start(part: Part, flags: readonly string[]): Promise<void> {
    const path = await toolPath(part);
    signal.throwIfAborted();
    const log = join(dir, `${part}.log`);
    const output = openSync(log, 'a');
    const env = {
      GOGC: process.env.GOGC ?? '',
      // etcd 3.4 runs on Arm only when told so.
      ...(process.arch === 'arm64' && { ETCD_UNSUPPORTED_ARCH: 'arm64' }),
    };
    const program = startProgram(path, flags, { output, env });
    closeSync(output);
    running.set(part, program);
    void program.exited.then((how) => {
      if (running.get(part) === program) broken.abort(new Error(`${part} ended (${how}). ${endOf(log)}`));
    });
  }

  async function halt(part: Part): Promise<void> {
    const program = running.get(part);
    running.delete(part);
    await program?.stop();
  }

  async function startApiServer(): Promise<void> {
    if (running.has('kube-apiserver')) return;
    await start('kube-apiserver', [...apiServerFlags(layout), ...(options.apiServerFlags ?? [])]);
    const isReady = async () => {
      await api.request({ path: '/readyz', discard: true, retry: false });
      return api.request({ path: '/api/v1/namespaces/default' });
    };
    await until(`the API server (its log is in ${dir})`, isReady, { signal });
    if (workloads) await start('kube-controller-manager', controllerManagerFlags(layout));
  }

  /** Stops the controllers too: they would back off for up to a minute after the API server is back. */
  async function stopApiServer(): Promise<void> {
    await Promise.all([halt('kube-controller-manager'), halt('kube-apiserver')]);
  }

  async function stop(): Promise<void> {
    nodes?.stop();
    api.close();
    await Promise.all([stopApiServer(), halt('etcd')]);
    await rm(filesOf(dir).etcd, { recursive: true, force: true });
  }

  try {
    await rm(filesOf(dir).etcd, { recursive: true, force: true });
    await start('etcd', etcdFlags(layout));
    // An API server that comes before etcd waits a whole second to try again.
    await until('etcd', async () => (await fetch(`http://${LOOPBACK}:${layout.ports.etcd}/version`)).text(), {
      signal,
    });
    await startApiServer();
    if (workloads) nodes = await startNodes(api, connection);
  } catch (error) {
    await stop();
    throw error;
  }

  const { kubeconfig } = filesOf(dir);
  const pids = () => Object.fromEntries([...running].map(([part, { child }]) => [part, child.pid]));
  const parts = { server, certificate, token, kubeconfig, connection, api, nodes, broken: broken.signal };
  return { ...parts, stopApiServer, startApiServer, pids, stop };
}

function endOf(log: string): string {
  try {
    const lines = readFileSync(log, 'utf8').trimEnd().split('\n');
    return `The end of ${log}:\n${lines.slice(-5).join('\n')}`;
  } catch {
    return `${log} is gone.`;
  }
}
