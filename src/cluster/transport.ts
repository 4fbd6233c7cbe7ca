import type { IncomingHttpHeaders } from 'node:http';
import { Agent, request } from 'node:https';
import { checkServerIdentity, type PeerCertificate } from 'node:tls';
import type { Connection } from './connection.ts';

export interface Exchange {
  method: string;
  /** With its query. */
  path: string;
  headers: Record<string, string>;
  body: string | undefined;
  timeout: number;
  signal: AbortSignal | undefined;
}

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  text: string;
}

export interface Transport {
  send: (exchange: Exchange) => Promise<Reply>;
  close: () => void;
}

const POOL = { keepAlive: true, maxSockets: 64, scheduling: 'lifo' } as const;

async function openAgent({ proxyUrl, tls }: Connection, host: string) {
  if (proxyUrl === undefined) return { agent: new Agent({ ...POOL, ...tls }) };
  const { HttpsProxyAgent } = await import('https-proxy-agent');
  return {
    agent: new HttpsProxyAgent(proxyUrl, POOL),
    // A proxy agent's own TLS options are for the proxy, so the API server's go with each request.
    ...tls,
    // Otherwise the proxy agent guesses the protocol from the call stack, pools the socket as http, and never reuses
    // it.
    protocol: 'https:',
    // The proxy agent does not pass an IP address on to Node, which would then expect a certificate for localhost.
    checkServerIdentity: (_: string, cert: PeerCertificate) => checkServerIdentity(tls.servername ?? host, cert),
  };
}

/** One pool of keep-alive connections to one API server. */
export function openTransport(connection: Connection): Transport {
  const server = new URL(connection.server);
  const prefix = server.pathname.replace(/\/$/, '');
  const target = { host: server.hostname.replace(/^\[|\]$/g, ''), port: server.port || 443 };
  let pool: ReturnType<typeof openAgent> | undefined;

  async function send(exchange: Exchange): Promise<Reply> {
    const { method, path, headers, body, timeout, signal } = exchange;
    const options = {
      ...target,
      ...(await (pool ??= openAgent(connection, target.host))),
      method,
      path: prefix + path,
      headers,
    };
    signal?.throwIfAborted();
    const { promise, resolve, reject } = Promise.withResolvers<Reply>();
    const outgoing = request(options, (incoming) => {
      const chunks: Buffer[] = [];
      incoming.on('data', (chunk: Buffer) => chunks.push(chunk));
      incoming.on('error', reject);
      incoming.on('end', () => {
        resolve({
          status: incoming.statusCode ?? 0,
          headers: incoming.headers,
          text: Buffer.concat(chunks).toString(),
        });
      });
    });
    outgoing.on('error', (error: NodeJS.ErrnoException) => {
      // A frozen Lambda does not notice idle connections closing. Our writes are conditional, so a retry is safe.
      if (outgoing.reusedSocket && (error.code === 'ECONNRESET' || error.code === 'EPIPE')) resolve(send(exchange));
      else reject(error);
    });
    const stop = (reason: string) => {
      reject(new Error(reason));
      outgoing.destroy(new Error(reason));
    };
    const timer = setTimeout(stop, timeout, `no answer within ${timeout / 1000}s`);
    const abort = () => stop('out of time');
    signal?.addEventListener('abort', abort);
    outgoing.end(body);
    return promise.finally(() => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
    });
  }

  return { send, close: () => void pool?.then(({ agent }) => agent.destroy()) };
}
