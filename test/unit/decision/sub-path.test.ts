import { expect, test } from 'vitest';
import { configOfWorkload } from '../../../src/decision/queries.ts';
import { settingsSchema } from '../../../src/model/settings.ts';
import { NO_NOTICE } from '../../../src/model/snapshot.ts';
import { deployment } from '../../support/objects.ts';
import { workloadOf } from '../../support/snapshot.ts';

const WHOLE = { configMap: { name: 'app' } };
const items = [
  { key: 'a', path: 'certs/a.pem' },
  { key: 'b', path: 'certs-old/b.pem' },
];
const ITEMS = { configMap: { name: 'app', items } };

test.each([
  ['one key', WHOLE, [{ subPath: 'a' }], ['a']],
  ['two keys, as people write paths', WHOLE, [{ subPath: './b' }, { subPath: 'a/' }], ['a', 'b']],
  ['a key, and the whole volume too', WHOLE, [{ subPath: 'a' }, {}], undefined],
  ['an empty subPath', WHOLE, [{ subPath: '' }], undefined],
  ['a subPathExpr', WHOLE, [{ subPathExpr: '$(FILE)' }], undefined],
  ["the kubelet's own folder", WHOLE, [{ subPath: '..data/a' }], undefined],
  ['the path of an item', ITEMS, [{ subPath: 'certs-old/b.pem' }], ['b']],
  ['a folder of items', ITEMS, [{ subPath: 'certs' }], ['a']],
  ['a projected volume', { projected: { sources: [ITEMS] } }, [{ subPath: 'certs/a.pem' }], ['a']],
])('the keys that are watched for a mount of %s', (_, volume, mounts, keys) => {
  const web = deployment('web', { podSpec: { volumes: [{ name: 'config', ...volume }] } });
  web.spec.template.spec.containers[0].volumeMounts = mounts.map((mount) => ({ name: 'config', ...mount }));
  const scope = { namespace: { labels: {}, annotations: {} }, names: {}, trigger: NO_NOTICE };
  const { watches } = configOfWorkload(workloadOf(web), scope, settingsSchema.parse({}));
  expect(watches.map((watch) => watch.keys)).toEqual([keys]);
});
