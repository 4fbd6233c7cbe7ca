import { describe, expect, test } from 'vitest';
import { referencesOf } from '../../../src/decision/config/references.ts';
import { DELETED_HASH, reloaderHash, reloaderVariable } from '../../../src/decision/peers/reloader.ts';
import { selectionOf } from '../../../src/decision/config/selection.ts';
import { waveHash, waveReferences } from '../../../src/decision/peers/wave.ts';
import { settingsSchema } from '../../../src/model/settings.ts';
import { sourceId } from '../../../src/model/source.ts';
import decisions from '../../fixtures/vectors/reloader-decisions.json';
import hashes from '../../fixtures/vectors/reloader-hashes.json';
import waveHashes from '../../fixtures/vectors/wave-hashes.json';
import { configMap, deployment } from '../../support/objects.ts';
import { decideOn, sourceOf, sourcesOf, verdictOnChange, workloadOf } from '../../support/snapshot.ts';

describe("Reloader's hashes", () => {
  test.each(hashes)('$kind: $note', ({ kind, name, envName, sha1, ...data }) => {
    expect(reloaderVariable({ kind: kind.toLowerCase(), name })).toBe(envName);
    expect(reloaderHash(sourceOf({ kind, metadata: { name }, ...data }))).toBe(sha1);
  });

  test('a deleted source', () => expect(DELETED_HASH).toBe('aae45badef99284e4dae01d6046154ea9d99532f'));
});

describe("Reloader's decisions", () => {
  test.each(decisions)('%#: $workloadAnnotations, pod $podAnnotations, source $resourceAnnotations', (row) => {
    const source = (value) => configMap(row.name, { value }, { annotations: row.resourceAnnotations });
    const web = (reads) =>
      deployment('web', { reads, annotations: row.workloadAnnotations, podAnnotations: row.podAnnotations });
    const settings = { autoReloadAll: row.autoReloadAll };
    const restarts = (reads) =>
      verdictOnChange(web(reads), [source('a')], [source('b')], { settings })?.verdict === 'restart';
    const reloads = row.shouldReload !== (row.rerollDiffers !== undefined);

    expect(restarts([source()])).toBe(reloads);
    expect(restarts([])).toBe(reloads && !row.needsReference);
    const events = decideOn([web([])], [], { settings }).verdicts.flatMap((verdict) => verdict.events);
    expect(events.filter(({ message }) => message.includes('RE2'))).toHaveLength(row.regexErrors);
  });
});

describe("Wave's hashes", () => {
  test.each(waveHashes)('$note', ({ workload: object, configMaps, secrets, sha256, blocked }) => {
    const objects = [
      ...configMaps.map((one) => ({ ...one, kind: 'ConfigMap' })),
      ...secrets.map((one) => ({ ...one, kind: 'Secret' })),
    ];
    const settings = settingsSchema.parse({ sharedNamespaces: objects.map(({ metadata }) => metadata.namespace) });
    const workload = workloadOf(object);
    const { waveExtras } = selectionOf(workload, { labels: {}, annotations: {} }, settings);
    const hashed = waveReferences(referencesOf(workload.template), waveExtras);
    const sources = new Map([...hashed.map((one) => [sourceId(one), 'missing']), ...sourcesOf(objects)]);
    expect(waveHash(hashed, sources)).toBe(blocked ? undefined : sha256);
  });
});
