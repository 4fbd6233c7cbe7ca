import { hash } from 'node:crypto';
import { buildApp } from 'fauxqs';
import * as z from 'zod';
import { MAX_RECEIVES } from '../model/limits.ts';
import { parseNotice, type Notice } from '../model/notice.ts';
import { LOOPBACK } from './loopback.ts';
import { recent } from './recent.ts';

export const REGION = 'us-east-1';
const ACCOUNT = '000000000000';
const NAME = 'reroll-local';
const DEAD_LETTERS = `${NAME}-dead-letters`;

const arnOf = (name: string) => `arn:aws:sqs:${REGION}:${ACCOUNT}:${name}`;
export const QUEUE_ARN = arnOf(NAME);

export interface QueueAddress {
  endpoint: string;
  url: string;
  deadLetterUrl: string;
}

/** A part that is left out matches anything. */
export interface Scope {
  cluster?: string;
  namespace?: string;
}

export const scopeKey = ({ cluster, namespace }: Scope): string => JSON.stringify([cluster, namespace]);

export interface Message {
  body: string;
  /** Undefined if the body is not a valid notice. */
  notice: Notice | undefined;
}

function readMessage(body: string): Message {
  const notice = parseNotice(body);
  return { body, notice: notice.ok ? notice.value : undefined };
}

export function isAbout({ cluster, namespace }: Scope, { notice }: Pick<Message, 'notice'>): boolean {
  if (cluster !== undefined && !(notice && 'cluster' in notice && notice.cluster === cluster)) return false;
  return namespace === undefined || (notice?.scope === 'namespace' && notice.namespace === namespace);
}

/** The SDK puts this in the user agent of watch, from `AWS_SDK_UA_APP_ID`. */
export const WATCH_APP_ID = 'reroll-watch';

/** Stands between watch and the queue. */
export interface Interceptor {
  /** The notice itself, another to send in its place, or undefined to send none. */
  rewrite: (notice: Notice) => Notice | undefined;
  /** Gets each notice of a batch that was rewritten, as it came, once the queue has what is left of the batch. */
  onSent: (notice: Notice) => void;
}

const batchSchema = z.looseObject({ Entries: z.array(z.looseObject({ Id: z.string(), MessageBody: z.string() })) });
const entry = z.object({ MessageBody: z.string(), DelaySeconds: z.number().default(0) });
const hidden = z.object({ ReceiptHandle: z.string(), VisibilityTimeout: z.number() });
const requestSchema = z.object({ QueueUrl: z.string().endsWith(`/${NAME}`), Entries: z.array(z.unknown()).optional() });

const stored = z.object({
  body: z.string(),
  delayUntil: z.number().optional(),
  approximateReceiveCount: z.number(),
  messageAttributes: z.record(z.string(), z.object({ StringValue: z.string().optional() })),
});
const contentSchema = z.object({
  messages: z.object({
    ready: z.array(stored),
    delayed: z.array(stored),
    inflight: z.array(z.object({ message: stored })),
  }),
});

export type LocalQueue = Awaited<ReturnType<typeof startQueue>>;

/** An SQS server with the queue and its dead-letter queue. */
export async function startQueue(interceptor?: Interceptor) {
  const app = buildApp({ logger: false, defaultRegion: REGION });
  const sent = recent<Message & { at: number; delaySeconds: number }>();
  /** The visibility timeouts that reconcile asked for, by receipt handle. */
  const backoffs = new Map<string, number>();
  let refusal: ((action: string) => number | undefined) | undefined;

  /** The reply to a batch of watch, if it had to be rewritten. The SDK checks the digests of the bodies that it sent. */
  async function intercept(body: unknown, { rewrite, onSent }: Interceptor): Promise<object | undefined> {
    const batch = batchSchema.parse(body);
    const entries = batch.Entries.map((item) => {
      const { notice } = readMessage(item.MessageBody);
      return { item, notice, next: notice && rewrite(notice) };
    });
    if (entries.every(({ notice, next }) => next === notice)) return undefined;
    const Entries = entries.flatMap(({ item, next }) => (next ? [{ ...item, MessageBody: JSON.stringify(next) }] : []));
    if (Entries.length > 0) await call('SendMessageBatch', { ...batch, Entries });
    for (const { notice } of entries) if (notice) onSent(notice);
    return {
      Successful: batch.Entries.map(({ Id, MessageBody }) => ({ Id, MD5OfMessageBody: hash('md5', MessageBody) })),
    };
  }

  app.addHook('preHandler', async (request, reply) => {
    const action = String(request.headers['x-amz-target']).replace('AmazonSQS.', '');
    const inside = request.headers['x-local-stack'] !== undefined;
    const status = inside ? undefined : refusal?.(action);
    if (status !== undefined) {
      const type = status === 429 ? 'RequestThrottled' : 'InternalFailure';
      return reply.status(status).send({ __type: `com.amazonaws.sqs#${type}`, message: 'refused on purpose' });
    }
    const isOfWatch = request.headers['user-agent']?.includes(`app/${WATCH_APP_ID}`);
    const answer = interceptor && isOfWatch ? await intercept(request.body, interceptor) : undefined;
    if (answer) return reply.send(answer);
    const body = requestSchema.safeParse(request.body).data;
    for (const item of body ? (body.Entries ?? [request.body]) : []) {
      const message = entry.safeParse(item).data;
      if (message)
        sent.add({ ...readMessage(message.MessageBody), at: Date.now(), delaySeconds: message.DelaySeconds });
      const backoff = inside ? undefined : hidden.safeParse(item).data;
      if (backoff) backoffs.set(backoff.ReceiptHandle, backoff.VisibilityTimeout);
    }
    return undefined;
  });

  const endpoint = await app.listen({ host: LOOPBACK, port: 0 });
  const address = {
    endpoint,
    url: `${endpoint}/${ACCOUNT}/${NAME}`,
    deadLetterUrl: `${endpoint}/${ACCOUNT}/${DEAD_LETTERS}`,
  };

  /** An SQS action from inside the stack, as Lambda and the schedule make them. */
  async function call(action: string, input: object): Promise<unknown> {
    const headers = {
      'content-type': 'application/x-amz-json-1.0',
      'x-amz-target': `AmazonSQS.${action}`,
      'x-local-stack': '1',
    };
    const reply = await app.inject({ method: 'POST', url: '/', headers, payload: JSON.stringify(input) });
    if (reply.statusCode !== 200) throw new Error(`SQS refused ${action}: ${reply.body}`);
    return reply.body === '' ? undefined : reply.json<unknown>();
  }

  async function contentOf(name: string, scope: Scope) {
    const { messages } = contentSchema.parse(
      (await app.inject({ url: `/_fauxqs/queues/${name}`, headers: { 'x-local-stack': '1' } })).json(),
    );
    const inFlight = messages.inflight.map(({ message }) => message);
    return Object.entries({ ready: messages.ready, delayed: messages.delayed, 'in flight': inFlight })
      .flatMap(([state, list]) =>
        list.map(({ body, delayUntil, approximateReceiveCount, messageAttributes }) => ({
          ...readMessage(body),
          state,
          dueAt: state === 'delayed' ? delayUntil : undefined,
          receives: approximateReceiveCount,
          attributes: Object.fromEntries(
            Object.entries(messageAttributes).map(([key, value]) => [key, value.StringValue]),
          ),
        })),
      )
      .filter((message) => isAbout(scope, message));
  }

  await call('CreateQueue', { QueueName: DEAD_LETTERS });
  const RedrivePolicy = JSON.stringify({ deadLetterTargetArn: arnOf(DEAD_LETTERS), maxReceiveCount: MAX_RECEIVES });
  await call('CreateQueue', { QueueName: NAME, Attributes: { RedrivePolicy } });

  return {
    address,
    call,
    backoffs,
    stop: (): Promise<void> => app.close(),
    controls: {
      /** Text is sent as it is, and anything else as JSON. */
      async send(message: unknown, DelaySeconds = 0): Promise<void> {
        const MessageBody = typeof message === 'string' ? message : JSON.stringify(message);
        await call('SendMessage', { QueueUrl: address.url, MessageBody, DelaySeconds });
      },
      sent: (scope: Scope = {}) => sent.all().filter((message) => isAbout(scope, message)),
      /** All that is ready, delayed or in flight, as of one instant. */
      pending: (scope: Scope = {}) => contentOf(NAME, scope),
      deadLetters: (scope: Scope = {}) => contentOf(DEAD_LETTERS, scope),
      async redrive(): Promise<void> {
        await call('StartMessageMoveTask', { SourceArn: arnOf(DEAD_LETTERS), DestinationArn: QUEUE_ARN });
      },
      /** Answers the functions' requests with the status that `choose` gives, if it gives one. */
      refuse: (choose?: typeof refusal): void => void (refusal = choose),
    },
  };
}
