import { expect, onTestFinished, test } from 'vitest';
import { openCluster } from '../../../src/cluster/api.ts';
import { UnreachableError } from '../../../src/cluster/errors.ts';
import { readHelmHistory } from '../../../src/cluster/helm.ts';
import { certificate, serve } from '../../support/http.ts';

async function readFrom(answer, signal) {
  const tls = await certificate();
  const server = await serve(answer, tls);
  const api = openCluster({ server: server.url, tls: { ca: tls.cert }, headers: async () => ({}) });
  onTestFinished(() => {
    api.close();
    server.stop();
  });
  return readHelmHistory(api, { id: 'shop/web', namespace: 'shop', name: 'web' }, signal);
}

test('revisions go by their number, and by the times of the API server', async () => {
  const [created, modified] = ['2026-01-05T12:00:00Z', '2026-01-05T12:00:09Z'];
  const itemOf = (version, status, managedFields) => ({
    metadata: {
      name: `sh.helm.release.v1.web.v${version}`,
      uid: version,
      resourceVersion: '1',
      creationTimestamp: created,
      labels: { version, status, modifiedAt: '1' },
      managedFields,
    },
  });
  const items = [itemOf('10', 'failed', [{ time: modified }]), itemOf('9', 'deployed')];
  const createdAt = Date.parse(created);
  expect(await readFrom(() => [200, { metadata: {}, items }])).toEqual([
    { number: 9, status: 'deployed', createdAt, modifiedAt: createdAt },
    { number: 10, status: 'failed', createdAt, modifiedAt: Date.parse(modified) },
  ]);
});

test.for([
  ['is refused', () => [403], 'forbidden'],
  ['fails', () => [500], 'unavailable'],
  ['gets no answer', ({ socket }) => void socket.destroy(), 'unavailable'],
])('a list that %s does not fail the pass', async ([, answer, history]) => {
  expect(await readFrom(answer)).toBe(history);
});

test('a pass that is out of time ends', async () => {
  const deadline = new AbortController();
  await expect(readFrom(() => deadline.abort(), deadline.signal)).rejects.toThrow(UnreachableError);
});
