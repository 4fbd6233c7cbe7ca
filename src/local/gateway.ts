import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import * as z from 'zod';
import type { Certificate } from './certificate.ts';
import type { Pool } from './functions/pool.ts';
import { close, listen, LOOPBACK, readBody } from './loopback.ts';

export interface Post {
  cluster: string;
  headers: Record<string, string>;
  body: Buffer;
}

const answerSchema = z.object({
  statusCode: z.number(),
  headers: z.record(z.string(), z.coerce.string()).optional(),
  body: z.string().optional(),
});

export type Answer = z.output<typeof answerSchema>;

/** An HTTP API's own limit. */
const BODY_LIMIT = 10 * 1024 * 1024;

const plain = (statusCode: number, message: string): Answer => ({ statusCode, body: JSON.stringify({ message }) });

/** Calls ingest with the event that an HTTP API makes of a post. */
export async function callIngest(ingest: Pool, { cluster, headers, body }: Post): Promise<Answer> {
  const routeKey = 'POST /audit/{cluster}';
  const path = `/audit/${cluster}`;
  const isText = isUtf8(body);
  const http = {
    method: 'POST',
    path,
    protocol: 'HTTP/1.1',
    sourceIp: LOOPBACK,
    userAgent: headers['user-agent'] ?? '',
  };
  const event = {
    version: '2.0',
    routeKey,
    rawPath: path,
    rawQueryString: '',
    headers,
    pathParameters: { cluster },
    requestContext: { http, routeKey, requestId: randomUUID(), stage: '$default', timeEpoch: Date.now() },
    ...(body.length > 0 && { body: body.toString(isText ? 'utf8' : 'base64') }),
    isBase64Encoded: !isText,
  };
  const answer = answerSchema.safeParse(await ingest.invoke(event).catch(() => undefined));
  return answer.data ?? plain(500, 'Internal Server Error');
}

/**
 * The HTTPS endpoint. `/audit/ID` goes straight to ingest. The stack's API servers use `/feed/audit/ID`, through
 * `feed`.
 */
export async function startGateway(certificate: Certificate, ingest: Pool, feed: (post: Post) => Promise<Answer>) {
  async function answer(request: IncomingMessage): Promise<Answer> {
    const body = await readBody(request, BODY_LIMIT);
    const [, viaFeed, cluster] = /^(\/feed)?\/audit\/([^/?]+)(?:\?|$)/.exec(request.url ?? '') ?? [];
    if (request.method !== 'POST' || cluster === undefined) return plain(404, 'Not Found');
    if (body === undefined) return plain(413, 'Request Entity Too Large: the limit is 6 MB');
    const headers = Object.fromEntries(Object.entries(request.headers).map(([name, value]) => [name, String(value)]));
    return viaFeed ? feed({ cluster, headers, body }) : callIngest(ingest, { cluster, headers, body });
  }

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { statusCode, headers, body } = await answer(request);
    response.writeHead(statusCode, { 'content-type': 'application/json', ...headers }).end(body);
  }

  const server = createServer(
    // Longer than Go keeps an idle connection, so that a batch never meets one that is closing.
    { cert: certificate.cert, key: certificate.key, keepAliveTimeout: 120_000 },
    (request, response) => void serve(request, response).catch(() => response.destroy()),
  );
  const origin = `https://${LOOPBACK}:${await listen(server)}`;
  return {
    auditUrl: (id: string) => `${origin}/audit/${id}`,
    feedUrl: (id: string) => `${origin}/feed/audit/${id}`,
    stop: () => close(server),
  };
}
