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
export async function startQueue() {
  const app = buildApp({ logger: false, defaultRegion: REGION });
  const sent = recent<Message & { at: number; delaySeconds: number }>();
  /** The visibility timeouts that reconcile asked for, by receipt handle. */
  const backoffs = new Map<string, number>();
  let refusal: ((action: string) => number | undefined) | undefined;

  app.addHook('preHandler', async (request, reply) => {
    const action = String(request.headers['x-amz-target']).replace('AmazonSQS.', '');
    const inside = request.headers['x-local-stack'] !== undefined;
    const status = inside ? undefined : refusal?.(action);
    if (status !== undefined) {
      const type = status === 429 ? 'RequestThrottled' : 'InternalFailure';
      return reply.status(status).send({ __type: `com.amazonaws.sqs#${type}`, message: 'refused on purpose' });
    }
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
    const { messages } = contentSchema.parse((await app.inject(`/_fauxqs/queues/${name}`)).json());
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
