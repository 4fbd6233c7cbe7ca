import { startProxy } from '../../src/local/api-proxy.ts';
import { FEED } from './e2e.ts';
import { startWatchProxy } from './watch-proxy.ts';

/**
 * A server in front of a control plane, to give to Reroll as its `address`. `intercept` gets each request before it is
 * passed on, and may wait, or give `{ status, headers, body }` to answer in the API server's place.
 */
export async function startApiProxy(plane, intercept = async () => undefined) {
  const requests = [];
  const proxy = await startProxy(plane, async ({ method, url, body }, forward) => {
    const request = { method, url, path: url.split('?')[0], body: body.toString() };
    requests.push(request);
    const answer = await intercept(request);
    const reply = answer?.status ? { ...answer, body: JSON.stringify(answer.body ?? {}) } : await forward();
    request.status = reply.status;
    return reply;
  });
  if (FEED !== 'watch') return { ...proxy, requests };

  // That proxy gives only whole replies, so watches go round it.
  const serverOf = ({ isWatch }) => (isWatch ? plane : proxy.address).server;
  const front = await startWatchProxy(plane, undefined, { serverOf });
  return { address: front.address, requests, stop: () => Promise.resolve(front.stop()).then(proxy.stop) };
}
