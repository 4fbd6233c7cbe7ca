import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFailed, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { openStore } from '../../src/fleet/store.ts';
import { hashToken } from '../../src/fleet/token.ts';
import { putCredentials, putEntry } from '../../src/fleet/write.ts';
import { openPool } from '../../src/local/functions/pool.ts';
import { until } from '../../src/local/until.ts';
import { auditEvent, eventList, logBatch } from '../support/audit.ts';
import { openAws, openService } from '../support/aws-package.ts';
import { awsTools } from '../support/aws-tools.ts';
import { startAwsFront } from '../support/eks.ts';
import { certificate, serve } from '../support/http.ts';
import { startMoto } from '../support/moto.ts';
import { ROOT, run } from '../support/run.ts';

const ACCOUNT = '123456789012';
const parameter = (name) => `arn:aws:ssm:us-east-1:${ACCOUNT}:parameter${name}`;

let moto, front, service, cli, tls, ingest, downCluster, outputs, eksOutputs, watchedOutputs, store;
const pools = [];
const statements = new Map();
const exercised = new Set();

/** The permission that a recorded call needs. */
function permissionOf({ action, form, body, url }) {
  if (action === 'AssumeRole') return ['sts:AssumeRole', form.get('RoleArn')];
  if (action === 'DescribeCluster')
    return ['eks:DescribeCluster', `arn:aws:eks:us-east-1:${ACCOUNT}:cluster/${url.split('/').at(-1)}`];
  const { QueueUrl, Name, Path } = JSON.parse(body);
  if (QueueUrl === undefined) return [`ssm:${action}`, parameter(Name ?? Path)];
  return [`sqs:${action.replace(/Batch$/, '')}`, `arn:aws:sqs:us-east-1:${ACCOUNT}:${QueueUrl.split('/').at(-1)}`];
}

async function readRole(roleArn) {
  const role = ['--role-name', roleArn.split('/').at(-1)];
  const { PolicyNames } = await cli.aws('iam', 'list-role-policies', ...role);
  const policies = await Promise.all(
    PolicyNames.map((name) => cli.aws('iam', 'get-role-policy', ...role, '--policy-name', name)),
  );
  // moto gives a policy that came from a template as Python prints it, which YAML can read.
  statements.set(
    roleArn,
    policies.flatMap(({ PolicyDocument }) => parse(PolicyDocument).Statement),
  );
}

/** Our roles have only inline policies, whose actions are plain and whose resources may have `*`. */
function allows(roleArn, action, resource) {
  const matches = (pattern) => new RegExp(`^${pattern.split('*').map(RegExp.escape).join('.*')}$`).test(resource);
  const effects = statements
    .get(roleArn)
    .filter(({ Action, Resource }) => [Action].flat().includes(action) && [Resource].flat().some(matches))
    .map(({ Effect }) => Effect);
  return effects.length > 0 && !effects.includes('Deny');
}

/** Runs a function of the stack from its shipped zip, with the handler and the environment that its template gives. */
async function startShipped(name, { timeout = 60_000, env: more } = {}) {
  const { Functions } = await cli.aws('lambda', 'list-functions');
  const { FunctionName, Handler, Environment, Role } = Functions.find((one) =>
    one.FunctionName.toLowerCase().includes(name.slice(0, 6)),
  );
  const zip = (await readdir(service.file('cloudformation'))).find((file) => file.startsWith(name));
  const folder = join(service.path, name);
  await run((await awsTools()).python, ['-m', 'zipfile', '-e', service.file(`cloudformation/${zip}`), folder]);
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([key]) => key.startsWith('AWS_'))),
    AWS_ENDPOINT_URL: front.endpoint,
    NODE_EXTRA_CA_CERTS: join(service.path, 'ca.pem'),
    AWS_LAMBDA_FUNCTION_NAME: FunctionName,
    ...Environment.Variables,
    ...more,
  };
  const bundle = join(folder, Handler.replace(/\.handler$/, '.mjs'));
  const lines = [];
  onTestFailed(() => console.error(lines.join('\n')));
  const pool = openPool({ name, bundle, env, size: 1, timeout, onLine: (line) => lines.push(line) });
  pools.push(pool);
  await readRole(Role);
  front.calls.length = 0;
  return { invoke: (event) => pool.invoke(event), role: Role };
}

/** Checks each call since the function's start against the role that signed it, and returns the calls' names. */
function expectAllowed(ownRole) {
  const refused = front.calls.flatMap((call) => {
    const session = front.sessions.get(/Credential=(\w+)/.exec(call.headers.authorization)[1]);
    exercised.add(call.action);
    return allows(session?.roleArn ?? ownRole, ...permissionOf(call)) ? [] : [permissionOf(call)];
  });
  expect(refused).toEqual([]);
  return new Set(front.calls.map(({ action }) => action));
}

beforeAll(async () => {
  moto = await startMoto();
  [front, service, cli, tls] = await Promise.all([
    startAwsFront(moto.endpoint),
    openService(moto.endpoint),
    openAws(moto.endpoint),
    certificate(),
  ]);
  ingest = await serve(() => [200], tls);
  downCluster = await serve(() => [503], tls);
  front.cluster = { server: downCluster.url, ca: tls.cert };
  await writeFile(join(service.path, 'ca.pem'), tls.cert);

  await service.osls('package');
  await cli.upload(service.file('cloudformation'), 'code');
  const shared = { Stage: 'test', CodeBucket: 'code' };
  outputs = await cli.createStack('reroll-test', service.file('cloudformation/reroll.json'), shared);
  eksOutputs = await cli.createStack('shop', service.file('cloudformation/eks-cluster.yml'), {
    ...shared,
    ClusterId: 'shop',
    ClusterName: 'Shop',
    AuditUrl: `${ingest.url}/audit`,
    ReconcileRoleArn: outputs.ReconcileRoleArn,
  });
  watchedOutputs = await cli.createStack('watched', join(ROOT, 'infra/eks-cluster.yml'), {
    Stage: 'test',
    Feed: 'watch',
    ClusterId: 'watched',
    ClusterName: 'Shop',
    ReconcileRoleArn: outputs.ReconcileRoleArn,
    WatchRoleArn: outputs.WatchRoleArn,
  });
  await Promise.all([eksOutputs, watchedOutputs].map(({ AccessRoleArn }) => readRole(AccessRoleArn)));
  // moto tries to run reconcile in Docker for each message, and only a new queue is rid of that trigger.
  await cli.text('sqs', 'delete-queue', '--queue-url', outputs.QueueUrl);
  await cli.text('sqs', 'create-queue', '--queue-name', 'reroll-test');
  await cli.aws(
    'eks',
    'create-cluster',
    '--name',
    'Shop',
    '--role-arn',
    eksOutputs.AccessRoleArn,
    '--resources-vpc-config',
    '{}',
  );
  await cli.aws(
    'ssm',
    'put-parameter',
    '--name',
    '/reroll/test/audit-tokens/shop',
    '--type',
    'SecureString',
    '--value',
    'token',
  );

  vi.stubEnv('AWS_ENDPOINT_URL', moto.endpoint);
  store = openStore('ssm:/reroll/test');
  const eks = { name: 'Shop', region: 'us-east-1' };
  await putEntry(store, 'shop', {
    address: { eks: { ...eks, roleArn: eksOutputs.AccessRoleArn } },
    tokenHashes: [hashToken('token')],
  });
  await putEntry(store, 'own-account', { address: { eks } });
  await putEntry(store, 'self-managed', { address: front.cluster });
  await putCredentials(store, 'self-managed', { token: 'token' });
});

afterAll(async () => {
  await Promise.all(pools.map((pool) => pool.stop()));
  for (const server of [front, ingest, downCluster]) server?.stop();
  await Promise.all([moto?.stop(), service?.remove()]);
});

test("ingest's role allows its calls, and no secret, cluster or dead letter", async () => {
  const { invoke, role } = await startShipped('ingest');
  const post = (cluster) =>
    invoke({
      pathParameters: { cluster },
      headers: { authorization: 'Bearer token' },
      body: eventList([auditEvent()]),
    });
  expect(await post('shop')).toMatchObject({ statusCode: 200 });
  // After a few unknown ids it lists the registry instead of asking for each.
  for (let at = 0; at < 20; at++) expect(await post(`unknown-${at}`)).toMatchObject({ statusCode: 401 });
  expect(expectAllowed(role)).toEqual(new Set(['GetParameter', 'GetParametersByPath', 'SendMessageBatch']));

  const secrets = ['/credentials/self-managed', '/notify/ops', '/audit-tokens/shop'];
  for (const name of secrets) expect(allows(role, 'ssm:GetParameter', parameter(`/reroll/test${name}`))).toBe(false);
  // A recursive listing reads all that is below its path, whatever the policy says of those parameters.
  for (const path of ['/', '/reroll', '/reroll/test', '/reroll/test/credentials', '/reroll/test/notify']) {
    expect(allows(role, 'ssm:GetParametersByPath', parameter(path))).toBe(false);
  }
  expect(allows(role, 'sts:AssumeRole', eksOutputs.AccessRoleArn)).toBe(false);
  expect(allows(role, 'sqs:SendMessage', `arn:aws:sqs:us-east-1:${ACCOUNT}:reroll-test-dead-letters`)).toBe(false);
});

test("reconcile's role, and the cluster's, allow its calls", async () => {
  const { invoke, role } = await startShipped('reconcile');
  const passes = ['shop', 'own-account', 'self-managed'].map((cluster) => ({
    version: 1,
    scope: 'namespace',
    cluster,
    namespace: 'shop',
  }));
  const bodies = [{ version: 1, scope: 'fleet' }, 'not a notice', ...passes].map((body) => JSON.stringify(body));
  const Records = bodies.map((body, at) => ({
    messageId: String(at),
    receiptHandle: `receipt-${at}`,
    body,
    attributes: { ApproximateReceiveCount: '1', SentTimestamp: String(Date.now()) },
    messageAttributes: {},
  }));
  const { batchItemFailures } = await invoke({ Records });
  expect(batchItemFailures.map(({ itemIdentifier }) => itemIdentifier).sort()).toEqual(['2', '3', '4']);
  for (const { cluster } of passes) {
    const { checks } = await invoke({ probe: { cluster } });
    expect(checks.at(-1)).toMatchObject({ name: 'reach', message: expect.stringContaining('503') });
  }
  expect(downCluster.requests.map(({ headers }) => headers.authorization)).toContain('Bearer token');
  expect(expectAllowed(role)).toEqual(
    new Set([
      'GetParameter',
      'GetParametersByPath',
      'SendMessageBatch',
      'SendMessage',
      'ChangeMessageVisibility',
      'AssumeRole',
      'DescribeCluster',
    ]),
  );

  expect(allows(role, 'ssm:GetParameter', parameter('/reroll/test/notify/ops'))).toBe(true);
  expect(allows(role, 'ssm:GetParameter', parameter('/reroll/other/credentials/self-managed'))).toBe(false);
  expect(allows(role, 'sts:AssumeRole', `arn:aws:iam::${ACCOUNT}:role/administrator`)).toBe(false);
});

test('an EKS cluster on the watch feed gets no forwarder, and only its role trusts watch', async () => {
  const { StackResources } = await cli.aws('cloudformation', 'describe-stack-resources', '--stack-name', 'watched');
  // moto makes no access entry, and leaves an empty row for each resource that it does not make.
  expect(StackResources.flatMap(({ LogicalResourceId }) => LogicalResourceId ?? [])).toEqual(['AccessRole']);
  const trusted = async ({ AccessRoleArn }) => {
    const { Role } = await cli.aws('iam', 'get-role', '--role-name', AccessRoleArn.split('/').at(-1));
    return Role.AssumeRolePolicyDocument.Statement.map(({ Condition }) => Condition.ArnEquals['aws:PrincipalArn']);
  };
  expect(await trusted(watchedOutputs)).toEqual([[outputs.ReconcileRoleArn, outputs.WatchRoleArn]]);
  expect(await trusted(eksOutputs)).toEqual([outputs.ReconcileRoleArn]);
});

test("watch's role, and the cluster's, allow its calls, and no notification URL or other function", async () => {
  const lambda = await serve(() => [202]);
  onTestFinished(lambda.stop);
  const { invoke, role } = await startShipped('watch', {
    timeout: 15_000,
    env: { AWS_ENDPOINT_URL_LAMBDA: lambda.url },
  });
  const tick = { source: 'aws.events', 'detail-type': 'Scheduled Event', time: new Date().toISOString(), detail: {} };
  await invoke(tick);
  expect(expectAllowed(role)).toEqual(new Set(['GetParameter', 'GetParametersByPath']));

  const eks = { name: 'Shop', region: 'us-east-1' };
  const settings = { feed: 'watch' };
  await putEntry(store, 'a-role', { address: { eks: { ...eks, roleArn: watchedOutputs.AccessRoleArn } }, settings });
  await putEntry(store, 'a-own-account', { address: { eks }, settings });
  for (let at = 0; at < 49; at++) await putEntry(store, `b-${at}`, { address: front.cluster, settings });
  await putCredentials(store, 'b-0', { token: 'watch' });
  await until('a run to start another', async () => (await invoke(tick), lambda.requests.length > 0));
  expect(downCluster.requests.map(({ headers }) => headers.authorization)).toContain('Bearer watch');
  expect(expectAllowed(role)).toEqual(
    new Set(['GetParameter', 'GetParametersByPath', 'AssumeRole', 'DescribeCluster']),
  );

  const mayInvoke = (name) =>
    allows(role, 'lambda:InvokeFunction', `arn:aws:lambda:us-east-1:${ACCOUNT}:function:${name}`);
  expect(lambda.requests.map(({ url }) => mayInvoke(url.split('/').at(-2)))).toEqual([true]);
  exercised.add('Invoke');
  expect(mayInvoke(outputs.ReconcileFunction)).toBe(false);
  const queue = `arn:aws:sqs:us-east-1:${ACCOUNT}:reroll-test`;
  expect(allows(role, 'sqs:SendMessage', queue)).toBe(true);
  expect(allows(role, 'sqs:ReceiveMessage', queue)).toBe(false);
  expect(allows(role, 'sqs:SendMessage', `${queue}-dead-letters`)).toBe(false);
  expect(allows(role, 'ssm:GetParameter', parameter('/reroll/test/notify/ops'))).toBe(false);
  expect(allows(role, 'sts:AssumeRole', `arn:aws:iam::${ACCOUNT}:role/administrator`)).toBe(false);
});

test("a forwarder's role allows its one call, and no other cluster's token", async () => {
  const { invoke, role } = await startShipped('forward-eks');
  await invoke(logBatch([auditEvent()]));
  expect(ingest.requests).toMatchObject([{ url: '/audit/shop', headers: { authorization: 'Bearer token' } }]);
  expect(expectAllowed(role)).toEqual(new Set(['GetParameter']));
  expect(allows(role, 'ssm:GetParameter', parameter('/reroll/test/audit-tokens/other'))).toBe(false);
});

test("the tests above made every call that the functions' source has, but the registry's writes", async () => {
  const files = await Promise.all(
    ['src', 'functions'].map((folder) => readdir(join(ROOT, folder), { recursive: true, withFileTypes: true })),
  );
  const sources = files.flat().filter((file) => file.isFile() && !/\/src\/(cli|local)(\/|$)/.test(file.parentPath));
  const texts = await Promise.all(sources.map((file) => readFile(join(file.parentPath, file.name), 'utf8')));
  const written = new Set([...texts.join('\n').matchAll(/new (\w+)Command\(/g)].map(([, action]) => action));
  expect(written.difference(exercised)).toEqual(new Set(['PutParameter', 'DeleteParameter']));
});
