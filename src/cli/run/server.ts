import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import { isIPv6 } from 'node:net';
import type { Registry } from 'prom-client';
import { codeOf, messageOf } from '../../model/parsed.ts';

export interface ListenAddress {
  host: string;
  port: number;
}

const REASONS: Record<string, string> = {
  EADDRINUSE: 'the port is in use',
  EADDRNOTAVAIL: 'this machine has no such address',
  EACCES: 'this user may not open that port',
};

const format = ({ host, port }: ListenAddress) => `${isIPv6(host) ? `[${host}]` : host}:${port}`;

/** `/healthz` ignores the clusters: a restart of this process would not bring one back. */
async function answer({ method, url = '' }: IncomingMessage, registry: Registry) {
  const [path] = url.split('?');
  if (path !== '/healthz' && path !== '/metrics') return { status: 404, body: 'try /healthz or /metrics\n' };
  if (method !== 'GET' && method !== 'HEAD') return { status: 405, body: '', headers: { allow: 'GET, HEAD' } };
  if (path === '/healthz') return { status: 200, body: 'ok\n' };
  return { status: 200, body: await registry.metrics(), headers: { 'content-type': registry.contentType } };
}

/** Serves `/healthz` and `/metrics`. */
export async function startServer(address: ListenAddress, registry: Registry) {
  const server = createServer((request, response) => {
    answer(request, registry).then(
      ({ status, body, headers }) => response.writeHead(status, { 'content-type': 'text/plain', ...headers }).end(body),
      () => response.writeHead(500).end(),
    );
  });
  await once(server.listen(address), 'listening').catch((cause: unknown) => {
    const reason = REASONS[codeOf(cause) ?? ''] ?? messageOf(cause);
    throw new Error(`cannot listen on ${format(address)}: ${reason}. Give another --listen`);
  });
  const bound = server.address();
  return {
    url: `http://${format({ ...address, ...(typeof bound === 'object' && { port: bound?.port ?? address.port }) })}`,
    stop: (): void => server.close().closeAllConnections(),
  };
}
