import { request } from 'node:https';
import { connect } from 'node:net';
import { startApiProxy } from '../support/api-proxy.ts';
import { auditEvent, eventList } from '../support/audit.ts';
import { test } from '../support/e2e.ts';
import { certificate, serve } from '../support/http.ts';
import { configMap, deployment } from '../support/objects.ts';

const settings = { quietPeriod: '0s' };
const config = configMap('app', { level: 'info' });
const web = deployment('web', { reads: [config] });

async function rolloutsAfterAnEdit(ns) {
  await ns.install(config, web);
  await ns.edit(config, { level: 'debug' });
  await ns.current(web);
  return ns.rollouts(web);
}

/** The API server behind a certificate that has only a name, and no address. */
async function behindAName(stack, onTestFinished) {
  const { server, certificate: real } = stack.planes.local;
  const named = await certificate('api.internal.test');
  const front = await startApiProxy({ server, certificate: { ca: real.ca, ...named } });
  onTestFinished(front.stop);
  return { ...front.address, ca: named.cert, tlsServerName: 'api.internal.test' };
}

test.concurrent("a cluster's token is refused at another cluster's audit URL", async ({ stack, namespace, expect }) => {
  const [one, other] = await Promise.all([namespace({ settings }), namespace({ settings })]);
  const post = (target, token) =>
    new Promise((resolve, reject) => {
      const options = { method: 'POST', ca: stack.planes.local.certificate.ca };
      request(target.auditUrl, { ...options, headers: { authorization: `Bearer ${token}` } }, (response) =>
        resolve(response.resume().statusCode),
      )
        .on('error', reject)
        .end(eventList([auditEvent({ objectRef: { namespace: target.name, name: 'knock' } })]));
    });
  const knocks = async (ns) => (await ns.sent()).filter(({ body }) => body.includes('"knock"')).length;

  expect([await post(one, other.auditToken), await post(other, one.auditToken)]).toEqual([401, 401]);
  expect(await post(one, one.auditToken)).toBe(200);
  expect([await knocks(one), await knocks(other)]).toEqual([1, 0]);
});

test.concurrent('tlsServerName reaches a server whose certificate lacks its address', async ({
  stack,
  namespace,
  expect,
  onTestFinished,
}) => {
  const address = await behindAName(stack, onTestFinished);
  expect(await rolloutsAfterAnEdit(await namespace({ settings, address }))).toBe(1);
});

test.concurrent('with proxyUrl every request goes through the proxy, under our own CA', async ({
  stack,
  namespace,
  expect,
  onTestFinished,
}) => {
  const address = await behindAName(stack, onTestFinished);
  // The entry names a server that is no API server. Only the proxy knows the way to the real one.
  const [decoy, proxy] = await Promise.all([serve(() => [500]), serve(() => [500])]);
  const tunnels = [];
  proxy.server.on('connect', ({ url }, client) => {
    const upstream = connect(Number(new URL(address.server).port), '127.0.0.1');
    tunnels.push({ url, client });
    client.write('HTTP/1.1 200 Connection established\r\n\r\n');
    client.on('error', () => upstream.destroy()).pipe(upstream);
    upstream.on('error', () => client.destroy()).pipe(client);
  });
  onTestFinished(() => {
    for (const { client } of tunnels) client.destroy();
    decoy.stop();
    proxy.stop();
  });

  const { host } = new URL(decoy.url);
  const ns = await namespace({ settings, address: { ...address, server: `https://${host}`, proxyUrl: proxy.url } });
  expect(await rolloutsAfterAnEdit(ns)).toBe(1);
  expect(new Set(tunnels.map(({ url }) => url))).toEqual(new Set([host]));
});
