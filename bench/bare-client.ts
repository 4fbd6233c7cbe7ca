import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';

export interface BareRequest {
  method?: string;
  path: string;
  contentType?: string;
  body?: string;
}

/** Node's own client with keep-alive connections, and none of Reroll's code. It parses no response. */
export function openBareClient(server: string, ca: string, token: string) {
  const agent = new Agent({ keepAlive: true, ca });
  return {
    send: ({ method = 'GET', path, contentType = 'application/json', body }: BareRequest) =>
      new Promise<void>((resolve, reject) => {
        const headers = { authorization: `Bearer ${token}`, 'content-type': contentType };
        request(server + path, { method, headers, agent }, (reply) => {
          if (reply.statusCode === 200) reply.on('end', resolve).on('error', reject).resume();
          else text(reply).then((why) => reject(new Error(`${method} ${path}: ${reply.statusCode} ${why}`)), reject);
        })
          .on('error', reject)
          .end(body);
      }),
    [Symbol.dispose]: () => agent.destroy(),
  };
}
