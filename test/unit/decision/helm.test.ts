// The revisions here have the statuses and times that Helm 3.19 and 4.2 leave. e2e/helm.test.ts runs Helm itself.
import { describe, expect, test } from 'vitest';
import { formatTime, MINUTE, SECOND } from '../../../src/model/duration.ts';
import { AUTO, configMap, deployment, envFrom } from '../../support/objects.ts';
import { namespaceOf } from '../../support/passes.ts';

const OWNED = { 'meta.helm.sh/release-name': 'web', 'meta.helm.sh/release-namespace': 'default' };
const TIMEOUT = 15 * MINUTE;
const SOURCES = [
  configMap('hook', { value: 'a' }, { annotations: { 'helm.sh/hook': 'pre-upgrade' } }),
  configMap('own', { value: 'a' }, { annotations: OWNED }),
  configMap('other', { value: 'a' }),
];

/** A workload of a release. Times are in seconds from now, and each revision is `[status, created, modified]`. */
function releaseWith(revisions, { settings, annotations = OWNED, reads = SOURCES } = {}) {
  const web = deployment('web', { reads, annotations: { ...AUTO, ...annotations } });
  const ns = namespaceOf([web], SOURCES, { quietPeriod: '3s', ...settings });
  const start = ns.now + MINUTE;
  const timeOf = (seconds) => start + seconds * SECOND;
  const release = {
    ns,
    revisions,
    lists: 0,
    timeOf,
    write(name, seconds = 0) {
      ns.edit(name, `at ${seconds}`);
      ns.sources[name].metadata.managedFields = [{ time: formatTime(timeOf(seconds)), fieldsV1: { 'f:data': {} } }];
      return release;
    },
    passAt: (seconds) => ns.pass(timeOf(seconds) - ns.now).web,
  };
  ns.helmHistory = () => {
    release.lists++;
    if (typeof release.revisions === 'string') return release.revisions;
    return release.revisions.map(([status, created, modified = created], at) => ({
      number: at + 1,
      status,
      createdAt: timeOf(created),
      modifiedAt: timeOf(modified),
    }));
  };
  return release;
}

const DEPLOYED = ['deployed', -30];
const PENDING = [DEPLOYED, ['pending-upgrade', 0]];

describe('while a release is pending', () => {
  test.for([
    [['hook'], 'release'],
    [['own'], 'release'],
    [['other'], 'restarted'],
    [['own', 'other'], 'restarted'],
    [['hook', 'other'], 'release'],
  ])('a change of %j gives %s', ([names, reason]) => {
    const release = releaseWith(PENDING);
    for (const name of names) release.write(name);
    expect(release.passAt(10).reason).toBe(reason);
  });

  test.for([
    ['hook', 'release'],
    ['own', 'restarted'],
  ])('with no quiet period, or a pod that is not Ready, a change of %s gives %s', ([name, reason]) => {
    const eager = releaseWith(PENDING, { settings: { quietPeriod: '0s' } });
    expect(eager.write(name).passAt(10).reason).toBe(reason);
    const broken = releaseWith(PENDING);
    broken.ns.workloads.web.status.availableReplicas = 0;
    expect(broken.write(name).passAt(10).reason).toBe(reason);
  });

  test('a hook that has gone is missing only once Helm has ended', () => {
    const release = releaseWith(PENDING);
    delete release.ns.sources.hook;
    expect(release.passAt(1)).toMatchObject({ reason: 'release', requeueAt: release.timeOf(6) });
    release.revisions = [DEPLOYED, ['failed', 0, 2]];
    expect(release.passAt(6).events).toMatchObject([{ reason: 'MissingConfig' }]);
  });

  test('an optional hook that has gone restarts nothing, even with reloadOnDelete', () => {
    const reads = [envFrom(SOURCES[0], { optional: true })];
    const release = releaseWith(PENDING, { reads, settings: { reloadOnDelete: true, quietPeriod: '0s' } });
    delete release.ns.sources.hook;
    expect(release.passAt(1).reason).toBe('release');
  });
});

describe('no release holds a restart beyond rolloutTimeout', () => {
  test.for([
    ['stuck', PENDING],
    ['unreadable', 'unavailable'],
  ])('one that is %s holds it that long, and a requeue comes at the end', ([, revisions]) => {
    const release = releaseWith(revisions).write('hook');
    const end = TIMEOUT / SECOND;
    expect(release.passAt(10).reason).toBe('release');
    expect(release.passAt(end - 1)).toMatchObject({ reason: 'release', requeueAt: release.timeOf(end) });
    expect(release.passAt(end).reason).toBe('restarted');
  });

  test('a list that fails ends an old block only when it has failed for that long', () => {
    const failed = [['failed', 0, 9]];
    const release = releaseWith(failed).write('hook');
    const reasonAt = (seconds, revisions) => Object.assign(release, { revisions }).passAt(seconds).reason;
    const [day, end] = [86_400, TIMEOUT / SECOND];
    expect([reasonAt(10, failed), reasonAt(day, 'unavailable'), reasonAt(day + 5, failed)]).toEqual([
      'blocked',
      'release',
      'blocked',
    ]);
    const later = [0, end - 1, end].map((seconds) => reasonAt(2 * day + seconds, 'unavailable'));
    expect(later).toEqual(['release', 'release', 'restarted']);
  });

  test.for([
    ['absent', [], 'hook'],
    ['forbidden', 'forbidden', 'hook'],
    ['unreadable', 'unavailable', 'own'],
    ['long stuck', [['pending-install', -TIMEOUT / SECOND]], 'hook'],
    ['rolled back from being stuck', [...PENDING, ['deployed', 5]], 'hook'],
  ])('one that is %s (%j) does not hold a change of %s', ([, revisions, name]) => {
    expect(releaseWith(revisions).write(name).passAt(10).reason).toBe('restarted');
  });
});

describe('a hook', () => {
  // oxfmt-ignore
  test.for([
    ['written by a revision that failed', 0, [['failed', 0, 9]], 'blocked'],
    ['written by a revision that failed, after a rollback', 0, [['failed', 0, 9], ['deployed', 9]], 'blocked'],
    ['written, failed and rolled back within a second', 1, [['failed', 0, 1], ['deployed', 1]], 'blocked'],
    ['written just as its revision failed', 9, [['failed', 0, 9]], 'blocked'],
    ['written again by a retry in the second of the failure', 9, [['failed', 0, 9], ['pending-upgrade', 9]], 'release'],
    ['written by such a retry that has succeeded', 9, [['failed', 0, 9], ['deployed', 9, 12]], 'restarted'],
    ['written by such a retry that has failed too', 9, [['failed', 0, 9], ['failed', 9, 12]], 'blocked'],
    ['edited after the failure', 10, [['failed', 0, 9]], 'restarted'],
    ['written before a revision that failed', 0, [['deployed', 0, 2], ['failed', 3, 9]], 'restarted'],
  ])('%s (at %i s of %j) gives %s', ([, writtenAt, revisions, reason]) => {
    expect(releaseWith(revisions).write('hook', writtenAt).passAt(20).reason).toBe(reason);
  });

  test('that is blocked warns once and needs no requeue, while a plain source of the same revision rolls', () => {
    const failed = [DEPLOYED, ['failed', 0, 9]];
    const release = releaseWith(failed).write('hook');
    expect(release.passAt(10)).toMatchObject({ requeueAt: undefined, events: [{ reason: 'ReleaseFailed' }] });
    expect(release.passAt(3600)).toMatchObject({ reason: 'blocked', events: [] });
    expect(releaseWith(failed).write('own').passAt(10).reason).toBe('restarted');
  });
});

describe("a release's Secrets", () => {
  test('are listed once in a pass, and not before the quiet period has ended', () => {
    const release = releaseWith(PENDING);
    release.passAt(0);
    expect([release.write('hook', 1).passAt(2).reason, release.lists]).toEqual(['quiet', 0]);
    expect([release.passAt(10).reason, release.lists]).toEqual(['release', 1]);
  });

  test.for([
    ['a workload that is not from Helm', { annotations: {} }],
    ['a name that no release can have', { annotations: { ...OWNED, 'meta.helm.sh/release-name': 'a,owner!=helm' } }],
    ['secrets: get', { settings: { secrets: 'get' } }],
  ])('are not listed for %s', ([, options]) => {
    const release = releaseWith(PENDING, options);
    expect(release.write('hook').passAt(10).reason).toBe('restarted');
    delete release.ns.sources.own;
    expect([release.passAt(20).reason, release.lists]).toEqual([expect.not.stringMatching('release'), 0]);
  });
});
