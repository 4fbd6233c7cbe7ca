// A context's credentials in a process that outlives them. The clock of this process is set forward, not the server's.
import { readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { generate } from 'selfsigned';
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from 'vitest';
import { openContext } from '../../src/cli/kube/open.ts';
import { openPools } from '../../src/fleet/pools.ts';
import { until } from '../../src/local/until.ts';
import { HOUR, MINUTE, SECOND } from '../../src/model/duration.ts';
import { startBareCluster } from '../support/bare-cluster.ts';
import { kubeconfigOf } from '../support/cli.ts';
import { certificate } from '../support/http.ts';
import { scratchFolder } from '../support/scratch.ts';

const REVIEW = { method: 'POST', path: '/apis/authentication.k8s.io/v1/selfsubjectreviews', body: {} };

let authority, shared, cluster, folder, pools;

beforeAll(async () => {
  [authority, shared] = await Promise.all([certificate(), scratchFolder()]);
  const ca = join(shared.path, 'client-ca.crt');
  await writeFile(ca, authority.cert);
  cluster = await startBareCluster({ workloads: false, apiServerFlags: [`--client-ca-file=${ca}`] });
});

afterAll(() => Promise.all([cluster?.stop(), shared.remove()]));

beforeEach(async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  folder = await scratchFolder();
  pools = openPools();
  return async () => {
    vi.useRealTimers();
    pools.close();
    await folder.remove();
  };
});

const pathOf = (name) => join(folder.path, name);
const save = (name, text) => writeFile(pathOf(name), text, { mode: 0o700 });
const lines = async (name) => (await readFile(pathOf(name), 'utf8')).trim().split('\n');
const after = (time) => new Date(Date.now() + time);

async function open(user, limits) {
  await save('config', JSON.stringify(kubeconfigOf(cluster.plane, user)));
  const { access } = openContext({ kubeconfig: pathOf('config') }, limits);
  const api = () => pools.api('local', access);
  const whoAmI = async () => (await (await api()).request(REVIEW)).status.userInfo.username.split(':').at(-1);
  return { api, whoAmI };
}

/** A plugin that runs the script `answer`, and notes its process id in `runs`. */
async function openPlugin(limits) {
  await save('login', `#!/bin/sh\ncd '${folder.path}'\necho $$ >> runs\n. ./answer\n`);
  return open({ exec: { command: './login' } }, limits);
}
const issue = (status) => save('answer', `cat <<'END'\n${JSON.stringify({ kind: 'ExecCredential', status })}\nEND\n`);

async function tokenOf(name) {
  const admin = cluster.admin();
  const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name } };
  await admin.apply(account);
  const request = { method: 'POST', path: `${admin.pathOf(account)}/token`, body: { spec: {} } };
  return (await admin.api.request(request)).status.token;
}

async function certificateOf(name, notAfterDate) {
  const { cert, private: key } = await generate([{ name: 'commonName', value: name }], {
    keyType: 'ec',
    algorithm: 'sha256',
    ca: authority,
    notBeforeDate: after(-2 * HOUR),
    notAfterDate,
    extensions: [{ name: 'extKeyUsage', clientAuth: true }],
  });
  return { clientCertificateData: cert, clientKeyData: key };
}

function isRunning(pid) {
  try {
    return process.kill(Number(pid), 0);
  } catch {
    return false;
  }
}

describe('an exec plugin', () => {
  test('runs again only when its token has expired, once for all requests, and the pool stays', async () => {
    await issue({ token: await tokenOf('first'), expirationTimestamp: after(HOUR) });
    const { api, whoAmI } = await openPlugin();
    const pool = await api();
    await issue({ token: await tokenOf('second') });

    vi.advanceTimersByTime(HOUR - SECOND);
    expect(await whoAmI()).toBe('first');
    vi.advanceTimersByTime(SECOND);
    expect(await Promise.all([whoAmI(), whoAmI(), whoAmI()])).toEqual(['second', 'second', 'second']);
    expect(await lines('runs')).toHaveLength(2);
    expect(await api()).toBe(pool);
  });

  test.for([
    ['as the plugin says', () => [after(9 * HOUR), after(HOUR)]],
    ['as only the certificate says', () => [after(HOUR), undefined]],
  ])('gives a new pool when its certificate has expired, %s', async ([, times]) => {
    const [notAfter, expirationTimestamp] = times();
    await issue({ ...(await certificateOf('first', notAfter)), expirationTimestamp });
    const { api, whoAmI } = await openPlugin();
    const old = await api();
    await issue(await certificateOf('second', after(9 * HOUR)));
    expect(await whoAmI()).toBe('first');

    vi.advanceTimersByTime(HOUR);
    expect(await whoAmI()).toBe('second');
    expect((await old.request(REVIEW)).status.userInfo.username).toBe('first');
    expect(await lines('runs')).toHaveLength(2);
  });

  test('whose certificate is refused before its time costs one request', async () => {
    await issue({ ...(await certificateOf('first', after(-HOUR))), expirationTimestamp: after(HOUR) });
    const { api, whoAmI } = await openPlugin();
    await api();
    await issue(await certificateOf('second', after(HOUR)));
    await expect(whoAmI()).rejects.toMatchObject({ status: 401 });
    expect(await whoAmI()).toBe('second');
  });

  test.for(['at first', 'at a renewal'])('that fails %s is tried again, but not for each request', async (when) => {
    const { whoAmI } = await openPlugin();
    if (when === 'at a renewal') {
      await issue({ token: await tokenOf('first'), expirationTimestamp: after(HOUR) });
      expect(await whoAmI()).toBe('first');
      vi.advanceTimersByTime(HOUR);
    }
    await save('answer', 'echo "no network" >&2; exit 1');
    await expect(whoAmI()).rejects.toThrow('failed: no network');
    await issue({ token: await tokenOf('second') });
    await expect(whoAmI()).rejects.toThrow('failed: no network');
    vi.advanceTimersByTime(SECOND);
    expect(await whoAmI()).toBe('second');
  });

  test('that hangs is ended, and tried again', async () => {
    await save('answer', 'exec sleep 600');
    const { whoAmI } = await openPlugin({ timeout: 5 * SECOND });
    await expect(whoAmI()).rejects.toThrow(/^no credentials for context "local": .* gave no answer within 5s/);
    const [pid] = await lines('runs');
    await until('the plugin to end', () => !isRunning(pid));

    await issue({ token: await tokenOf('first') });
    vi.advanceTimersByTime(SECOND);
    expect(await whoAmI()).toBe('first');
  });

  test('is ended by the signal, though a child of it holds its output open', async ({ onTestFinished }) => {
    await save('answer', 'sleep 600 &\necho $! > child\nwait');
    const stop = new AbortController();
    const { whoAmI } = await openPlugin({ signal: stop.signal });
    const answer = whoAmI().catch(String);
    const child = await until('its child', async () => Number((await lines('child'))[0]));
    onTestFinished(() => void process.kill(child));
    stop.abort();
    expect(await answer).toContain('was stopped');
    const [pid] = await lines('runs');
    await until('the plugin to end', () => !isRunning(pid));
  });
});

// A pod's service account is such a file too.
describe('a token file', () => {
  test('is read again after a minute, and wins over a token beside it', async () => {
    await save('token', await tokenOf('first'));
    const { whoAmI } = await open({ tokenFile: 'token', token: cluster.plane.token });
    expect(await whoAmI()).toBe('first');
    await save('token', await tokenOf('second'));
    expect(await whoAmI()).toBe('first');
    vi.advanceTimersByTime(MINUTE);
    expect(await whoAmI()).toBe('second');
  });

  test('is read again at once when its token is refused', async () => {
    await save('token', 'revoked');
    const { api, whoAmI } = await open({ tokenFile: 'token' });
    await api();
    await save('token', await tokenOf('second'));
    expect(await whoAmI()).toBe('second');
  });

  test('that is missing for a moment fails only for that moment', async () => {
    const { whoAmI } = await open({ tokenFile: 'token' });
    await expect(whoAmI()).rejects.toThrow('ENOENT');
    await save('token', await tokenOf('first'));
    expect(await whoAmI()).toBe('first');
    await rm(pathOf('token'));
    expect(await whoAmI()).toBe('first');
  });
});

test("a client certificate's files are read again after a minute", async () => {
  async function rotateTo(name) {
    const { clientCertificateData, clientKeyData } = await certificateOf(name, after(HOUR));
    await Promise.all([save('tls.crt', clientCertificateData), save('tls.key', clientKeyData)]);
  }
  await rotateTo('first');
  const { whoAmI } = await open({ 'client-certificate': 'tls.crt', 'client-key': 'tls.key' });
  expect(await whoAmI()).toBe('first');
  await rotateTo('second');
  vi.advanceTimersByTime(MINUTE);
  expect(await whoAmI()).toBe('second');
});
