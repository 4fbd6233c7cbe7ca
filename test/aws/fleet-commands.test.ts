import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CreateQueueCommand, ReceiveMessageCommand, SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { openStore } from '../../src/fleet/store.ts';
import { putEntry } from '../../src/fleet/write.ts';
import { openPool } from '../../src/local/functions/pool.ts';
import { builtBundles } from '../../src/local/package-root.ts';
import { until } from '../../src/local/until.ts';
import { reroll as command, transcript } from '../support/cli.ts';
import { createEksCluster, startAwsFront } from '../support/eks.ts';
import { certificate, serve } from '../support/http.ts';
import { startMoto } from '../support/moto.ts';
import { RELEASED_STATUS } from '../support/released-probe.ts';

const INVOKE = '/2015-03-31/functions/reroll-test-reconcile/invocations';
const actions = new Set();
let moto, functionsAws, commandsAws, cluster, pool, sqs, store, queueUrl, deadLetterUrl;

const reroll = (line, endpoint = commandsAws.url) =>
  command(line.split(' '), { env: { REROLL_STAGE: 'test', AWS_ENDPOINT_URL: endpoint } });
const shown = async (line, endpoint) => transcript(await reroll(line, endpoint));

/** moto runs no function, so an invocation goes to our bundle. */
async function asAws({ method, url, headers, body }) {
  if (url === INVOKE) {
    actions.add('lambda:InvokeFunction');
    return [200, await pool.invoke(JSON.parse(body))];
  }
  const [service, action] = headers['x-amz-target'].replace('Amazon', '').split('.');
  actions.add(`${service.toLowerCase()}:${action.replace(/Batch$/, '')}`);
  const reply = await fetch(moto.endpoint + url, { method, headers, body });
  return [reply.status, await reply.text()];
}

const receive = async () =>
  (await sqs.send(new ReceiveMessageCommand({ QueueUrl: queueUrl, MaxNumberOfMessages: 10 }))).Messages;

beforeAll(async () => {
  const tls = await certificate();
  moto = await startMoto();
  vi.stubEnv('AWS_ENDPOINT_URL', moto.endpoint);
  cluster = await serve(() => [401, { message: 'Unauthorized' }], tls);
  [functionsAws, commandsAws] = await Promise.all([startAwsFront(moto.endpoint), serve(asAws)]);
  functionsAws.cluster = { server: cluster.url, ca: tls.cert };

  sqs = new SQSClient({ useQueueUrlAsEndpoint: false });
  const create = async (QueueName) => (await sqs.send(new CreateQueueCommand({ QueueName }))).QueueUrl;
  [queueUrl, deadLetterUrl] = [await create('reroll-test'), await create('reroll-test-dead-letters')];
  const names = { reconcileFunction: 'reroll-test-reconcile', reconcileRoleArn: 'role' };
  const Value = JSON.stringify({ version: 1, auditUrl: moto.endpoint, queueUrl, deadLetterUrl, ...names });
  await new SSMClient().send(new PutParameterCommand({ Name: '/reroll/test/stack', Type: 'String', Value }));
  store = openStore('ssm:/reroll/test');

  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([key]) => key.startsWith('AWS_'))),
    AWS_ENDPOINT_URL: functionsAws.endpoint,
    REROLL_STAGE: 'test',
    REROLL_REGISTRY: 'ssm:/reroll/test',
    REROLL_QUEUE_URL: queueUrl,
    REROLL_DEAD_LETTER_URL: deadLetterUrl,
  };
  const bundle = join(await builtBundles(), 'reconcile/index.mjs');
  pool = openPool({ name: 'reconcile', bundle, env, size: 1, timeout: 60_000, onLine: () => undefined });
});

afterAll(async () => {
  await pool?.stop();
  for (const server of [functionsAws, commandsAws, cluster]) server?.stop();
  await moto?.stop();
});

test('an empty fleet says how to begin', async () => {
  expect(await shown('status')).toMatchInlineSnapshot(`
    "stderr: The fleet has no cluster yet. Add one: reroll connect ID --stage test
    exit 0"
  `);
});

test('check tells a missing access entry from a missing EKS cluster', async () => {
  const eks = await createEksCluster(moto.endpoint);
  await putEntry(store, 'shop', { address: { eks } });
  await putEntry(store, 'misnamed', { address: { eks: { ...eks, name: 'absent' } } });
  expect((await Promise.all([shown('check shop'), shown('check misnamed')])).join('\n\n')).toMatchInlineSnapshot(`
    "ok  registry  its entry is valid
    failed  reach  GET /version: 401 Unauthorized
      The role needs an access entry in the group reroll. If the role was recreated, recreate the entry too

    shop failed 1 check.
    exit 1

    ok  registry  its entry is valid
    failed  reach  cannot describe the EKS cluster absent in eu-west-1: No cluster found for name: absent.
      Check the cluster's name and region, and the role's eks:DescribeCluster. In a VPC, EKS needs a route

    misnamed failed 1 check.
    exit 1"
  `);
  expect(cluster.requests[0].headers.authorization).toMatch(/^Bearer k8s-aws-v1\./);
  await store.delete('clusters/misnamed');
});

test('a fleet with no defaults is held, and its release sends each cluster a notice', async () => {
  expect(await reroll('hold --all')).toMatchObject({ code: 0 });
  expect(JSON.parse(await store.get('defaults'))).toEqual({ version: 1, settings: { hold: true } });
  expect(await shown('release --all --yes')).toMatchInlineSnapshot(`
    "stderr: shop: GET /api/v1/namespaces/reroll-system: 401 Unauthorized. Run: reroll check shop --stage test
    stderr: Released the fleet, with 0 workloads waiting and 1 cluster unseen. To follow: reroll status --stage test
    exit 0"
  `);
  expect(JSON.parse(await store.get('defaults'))).toEqual({ version: 1, settings: {} });
  const [{ Body }] = await until('the notice', receive);
  expect(JSON.parse(Body)).toEqual({ version: 1, scope: 'cluster', cluster: 'shop', writes: [] });
});

test('dead letters are listed, redriven and purged', async () => {
  const notice = { version: 1, scope: 'namespace', cluster: 'shop', namespace: 'web', writes: [] };
  const send = (MessageBody, MessageAttributes) =>
    sqs.send(new SendMessageCommand({ QueueUrl: deadLetterUrl, MessageBody, MessageAttributes }));
  await send(JSON.stringify(notice));
  await send('junk', { reason: { DataType: 'String', StringValue: 'not a notice: \u009B2J\u202E' } });
  expect(await shown('dlq list')).toMatchInlineSnapshot(`
    "CLUSTER  MESSAGES  OLDEST  NAMESPACES  REASON
    -  1  TIME  -  not a notice: \\u009b2J\\u202e
    shop  1  TIME  web  failed on every try
    exit 0"
  `);

  expect(await reroll('dlq redrive shop')).toMatchObject({ code: 0 });
  expect((await receive()).map(({ Body }) => JSON.parse(Body))).toContainEqual(notice);
  expect(await reroll('dlq purge --yes')).toMatchObject({ code: 0, stderr: 'Deleted 1 dead letter.\n' });

  await send('taken');
  await sqs.send(new ReceiveMessageCommand({ QueueUrl: deadLetterUrl, VisibilityTimeout: 600 }));
  expect(await shown('dlq list')).toMatchInlineSnapshot(`
    "stderr: About 1 message could not be read now. Run this again in two minutes.
    exit 0"
  `);
});

test('the docs name the permissions that the commands above have used, and no other', async () => {
  const page = await readFile(join(import.meta.dirname, '../../docs/fleet.md'), 'utf8');
  expect(new Set(page.match(/\b(ssm|sqs|lambda):\w+/g))).toEqual(actions);
});

describe.concurrent('trouble with AWS gets one line', () => {
  async function statusWhen(refusal, line = 'status') {
    const aws = await serve((request) => refusal(request) ?? asAws(request));
    return shown(line, aws.url).finally(aws.stop);
  }
  const onInvoke = (reply) => (request) => (request.url === INVOKE ? reply : undefined);

  test('a stage that is not there', async ({ expect }) => {
    expect(await shown('status --stage other')).toMatchInlineSnapshot(`
      "stderr: reroll: this AWS account and region have no stage other (no /reroll/other/stack): check AWS_PROFILE and AWS_REGION
      exit 1"
    `);
  });

  test('no region', async ({ expect }) => {
    const env = { AWS_ENDPOINT_URL: commandsAws.url, AWS_REGION: undefined, AWS_DEFAULT_REGION: undefined };
    expect(transcript(await command(['status', '--stage', 'test'], { env }))).toMatchInlineSnapshot(`
      "stderr: reroll: cannot read the SSM parameter /reroll/test/stack: Region is missing. Set AWS_REGION.
      exit 1"
    `);
  });

  test('no answer', async ({ expect }) => {
    const closed = await serve(() => undefined);
    closed.stop();
    expect(await shown('status', closed.url)).toMatchInlineSnapshot(`
      "stderr: reroll: cannot read the SSM parameter /reroll/test/stack: connect ECONNREFUSED ADDRESS. Check the network, or with --local that "reroll local" is still running.
      exit 1"
    `);
  });

  test('expired credentials', async ({ expect }) => {
    const reply = [400, { __type: 'ExpiredTokenException', message: 'The token has expired' }];
    expect(await statusWhen(() => reply)).toMatchInlineSnapshot(`
      "stderr: reroll: cannot read the SSM parameter /reroll/test/stack: ExpiredTokenException: The token has expired. Log in to AWS, or set AWS_PROFILE.
      exit 1"
    `);
  });

  test('no permission to invoke', async ({ expect }) => {
    const reply = [403, { Message: 'not allowed' }, { 'x-amzn-errortype': 'AccessDeniedException' }];
    expect(await statusWhen(onInvoke(reply))).toMatchInlineSnapshot(`
      "stderr: reroll: cannot invoke the function reroll-test-reconcile: not allowed. Ask for that permission, or set another AWS_PROFILE.
      exit 1"
    `);
  });

  test('a function that times out', async ({ expect }) => {
    const reply = [200, { errorMessage: 'Task timed out' }, { 'x-amz-function-error': 'Unhandled' }];
    expect(await statusWhen(onInvoke(reply), 'check shop')).toMatchInlineSnapshot(`
      "stderr: reroll: the function reroll-test-reconcile failed: Task timed out. Read its log
      exit 1"
    `);
  });

  test('a stack of an earlier release, whose missing counts are not shown as zero', async ({ expect }) => {
    const at = '2027-01-01T12:00:00Z';
    const row = { namespace: 'web', workload: 'deployment/web', sources: [], reason: 'rollout-failed', message: 'why' };
    const counts = { managed: 3, waiting: 1, failed: 1, backlog: [{ ...row, state: 'failed' }], problems: [] };
    const answer = { version: 1, ok: true, at, feed: { state: 'none' }, heldInside: false, ...counts };
    const earlier = onInvoke([200, RELEASED_STATUS.parse(answer)]);
    expect(await statusWhen(earlier, 'status shop')).toMatchInlineSnapshot(`
      "CLUSTER  STATE  FEED LAG  LAST SWEEP  MANAGED  WAITING  ROLLING  STALE  FAILED  REFUSED
      shop  degraded  none  never  3  1  -  -  1  -

      CLUSTER  NAMESPACE  WORKLOAD  STATE  FOR  CHANGED  WHY
      shop  web  deployment/web  failed  -  -  why
      and 1 more
      stderr: The stack is of an earlier release, which does not count rolling, stale or refused workloads.
      exit 0"
    `);
    const [json] = (await statusWhen(earlier, 'status -o json')).split('\nstderr: ');
    expect(JSON.parse(json).clusters).toMatchObject([
      { ...counts, degraded: true, rolling: null, stale: null, refused: null, needAction: null },
    ]);
  });

  test('a stack of a later release', async ({ expect }) => {
    expect(await statusWhen(onInvoke([200, { version: 2, ok: false, error: '' }]))).toMatchInlineSnapshot(`
      "stderr: reroll: cannot read the answer of the function reroll-test-reconcile: version: the stack is of another release than this CLI: upgrade the older
      exit 1"
    `);
  });
});
