import { basename, dirname } from 'node:path';
import { expect, test } from 'vitest';
import { bundleFunctions } from '../../../scripts/build.ts';

const { metafile, warnings } = await bundleFunctions();
/** For each function, the files that have code in its bundle. */
const filesOf = Object.fromEntries(
  Object.entries(metafile.outputs).map(([path, { inputs }]) => [
    basename(dirname(path)),
    Object.keys(inputs).filter((file) => inputs[file].bytesInOutput > 0),
  ]),
);
const WITHOUT_CLUSTER = ['ingest', 'forward-eks'];

test.for(WITHOUT_CLUSTER)('%s has nothing of client-node', (name) => {
  expect(filesOf[name].filter((file) => file.includes('@kubernetes/client-node'))).toEqual([]);
});

test.for(Object.keys(filesOf).filter((name) => !WITHOUT_CLUSTER.includes(name)))(
  '%s has KubeConfig, without the API classes and the packages that it cannot use',
  (name) => {
    expect(filesOf[name]).toContain('node_modules/@kubernetes/client-node/dist/config.js');
    const heavy = /client-node\/dist\/gen\/(apis|models|types)|\/(undici|js-yaml|openid-client|jsonpath-plus|socks)\//;
    expect(filesOf[name].filter((file) => heavy.test(file))).toEqual([]);
  },
);

// A name that the stubs lack is only a warning where client-node imports the whole module.
test('the bundles build without a warning', () => {
  expect(warnings.map(({ text }) => text)).toEqual([]);
});
