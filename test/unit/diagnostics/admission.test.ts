import { expect, test } from 'vitest';
import { ApiError } from '../../../src/cluster/errors.ts';
import { checkAdmission } from '../../../src/diagnostics/admission.ts';
import { settingsSchema } from '../../../src/model/settings.ts';
import { AUTO, configMap, cronJob, deployment } from '../../support/objects.ts';
import { stored } from '../../support/snapshot.ts';

const reads = [configMap('app', {})];

function inNamespace(namespace, object, metadata) {
  return stored({ ...object, metadata: { ...object.metadata, namespace, ...metadata } });
}

const web = (namespace, name = 'web', options = {}) => inNamespace(namespace, deployment(name, { reads, ...options }));
const fleetOf = (count) => Array.from({ length: count }, (_, at) => web(`n${at}`, `web-${at}`));

const refuse = (status, detail) => Promise.reject(new ApiError(status, `${status} ${detail}`, { detail }));
const deny = (policy, path, why = 'no') =>
  refuse(
    403,
    `deployments.apps "${path.split('/').at(-1)}" is forbidden: ValidatingAdmissionPolicy '${policy}': ${why}`,
  );
const denyProbe = ({ method, path }) => deny(method === 'POST' ? 'reroll-creates' : 'reroll-updates', path);

/** Checks a cluster of these workloads. `onProbe` answers the writes that a policy should refuse, `onTrial` the restarts. */
async function check(workloads, { settings, onProbe = denyProbe, onTrial, allowed = true, isLate = () => false } = {}) {
  const names = new Set(workloads.map(({ metadata }) => metadata.namespace));
  const lists = Map.groupBy(
    [...names].map((name) => stored({ kind: 'Namespace', metadata: { name } })).concat(workloads),
    ({ kind }) => `${kind.toLowerCase()}s`,
  );
  const byPath = new Map(
    workloads.map((one) => [`${one.metadata.namespace}/${one.kind.toLowerCase()}s/${one.metadata.name}`, one]),
  );
  const trials = [];
  async function request(sent) {
    const { method = 'GET', path, body, query } = sent;
    const [last, resource, namespace] = path.split('/').reverse();
    if (last === 'selfsubjectaccessreviews') return { status: { allowed } };
    if (method === 'GET' && query) return { metadata: {}, items: lists.get(last) ?? [] };
    if (method === 'GET') return byPath.get(`${namespace}/${resource}/${last}`);
    if (query?.dryRun !== 'All') throw new Error('not a dry run');
    if (!Array.isArray(body)) return onProbe(sent);
    trials.push(sent);
    return onTrial?.(sent, trials.length);
  }
  const cluster = { id: 'berlin', settings: settingsSchema.parse(settings ?? {}) };
  const deadline = { isLate: () => isLate(trials.length), signal: new AbortController().signal };
  const findings = await checkAdmission({ request, now: Date.now }, cluster, deadline);
  return { trials, lines: findings.map(({ result, message }) => `${result}: ${message}`) };
}

test('each namespace and kind gets one trial, on its oldest workload that has a stamp, in its own strategy', async () => {
  const since = (year, name, annotations) =>
    inNamespace('a', deployment(name, { reads, annotations }), { creationTimestamp: `${year}-01-01T00:00:00Z` });
  const { trials, lines } = await check(
    [
      since(2019, 'unmanaged', {}),
      since(2020, 'evicting', { ...AUTO, 'reroll/strategy': 'evict' }),
      since(2022, 'newer'),
      since(2021, 'older'),
      inNamespace('a', cronJob('nightly', { reads })),
      web('b', 'web', { annotations: { ...AUTO, 'reroll/strategy': 'annotations' } }),
      web('c', 'web', { annotations: {} }),
    ],
    { settings: { kinds: ['Deployment', 'CronJob'] } },
  );
  expect(Object.fromEntries(trials.map(({ path, body }) => [path.split('/namespaces/')[1], body.at(-1).path]))).toEqual(
    {
      'a/cronjobs/nightly': '/metadata/annotations/reroll~1record',
      'a/deployments/older': '/spec/template/spec/containers/0/env',
      'b/deployments/web': '/spec/template/metadata/annotations/reloader.stakater.com~1last-reloaded-from',
    },
  );
  expect(lines).toEqual([
    'ok: both policies are in force, tried on cronjobs.batch, deployments.apps',
    'ok: a dry run of a restart passed on 3 workloads',
  ]);
});

test('equal refusals in 1,000 namespaces make one line, and different ones a few', async () => {
  const equal = await check(fleetOf(1000), { onTrial: ({ path }) => deny('reroll-updates', path, 'labels[team]') });
  expect(equal.lines.slice(1)).toEqual([
    expect.stringMatching(
      /^failed: a restart of deployment\/web-0 in n0, .* and 995 more would be refused: .*labels\[team\]$/,
    ),
  ]);
  const different = await check(fleetOf(1000), { onTrial: ({ path }) => deny('theirs', path, path) });
  expect(different.lines).toHaveLength(7);
  expect(different.lines.at(-1)).toContain('and 990 more would be refused for other reasons');
});

test('once it is late no trial begins, and the rest are said to be untried', async () => {
  const { trials, lines } = await check(fleetOf(1000), { isLate: (sent) => sent >= 100 });
  expect(trials.length).toBeLessThanOrEqual(116);
  expect(lines.slice(1)).toEqual([
    `ok: a dry run of a restart passed on ${trials.length} workloads`,
    expect.stringContaining(
      `warning: a restart was not tried on ${1000 - trials.length} of 1000 workloads (the time ran out)`,
    ),
  ]);
});

test('a workload that changes during its trial is tried again', async () => {
  const { lines } = await check([web('a')], { onTrial: (_, nth) => nth === 1 && refuse(409, 'modified') });
  expect(lines.at(-1)).toBe('ok: a dry run of a restart passed on 1 workload');
});

test.for([
  ['admission', 400, true, 'failed'],
  ["somebody else's policy", 403, true, 'failed'],
  ['a webhook that is down', 500, true, 'failed'],
  ['RBAC', 403, false, 'warning'],
  ['the deletion of the workload', 404, true, 'warning'],
])('writes that fail because of %s prove no policy, and only admission is blamed for the restart', async (row) => {
  const [, status, allowed, last] = row;
  const onProbe = () => refuse(status, 'no');
  const { lines } = await check([web('a')], { onProbe, onTrial: onProbe, allowed });
  expect(lines.map((line) => line.split(':')[0])).toEqual(['warning', 'warning', last]);
});

test('a kind whose API server applies no policy is named, even if none of its workloads is managed', async () => {
  const legacy = { ...web('a', 'legacy', { annotations: {} }), kind: 'DeploymentConfig' };
  const { lines } = await check([web('a'), legacy], {
    settings: { kinds: ['Deployment', 'DeploymentConfig'] },
    onProbe: (sent) => (sent.path.includes('openshift') ? undefined : denyProbe(sent)),
  });
  expect(lines.slice(0, 2)).toEqual([
    'ok: reroll-updates is in force for deployments.apps',
    'warning: reroll-updates is not in force for deploymentconfigs.apps.openshift.io',
  ]);
});

test.for([
  [[], 'failed: reroll-updates is not in force'],
  [['a'], 'ok: both policies are in force, tried on deployments.apps; reroll-updates only warns in a'],
  [['*'], 'ok: reroll-creates is in force; reroll-updates only warns, in all namespaces'],
])('a policy that lets all through in one namespace, with unconfinedNamespaces %j', async ([names, line]) => {
  const { lines } = await check([web('a'), web('b')], {
    settings: { unconfinedNamespaces: names },
    onProbe: (sent) => (sent.path.includes('/namespaces/a/') ? undefined : denyProbe(sent)),
  });
  expect(lines).toEqual([line, 'ok: a dry run of a restart passed on 2 workloads']);
});
