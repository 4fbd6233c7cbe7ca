import * as z from 'zod';
import { parseNotice } from '../model/notice.ts';
import type { Pool } from './functions/pool.ts';
import { isAbout, QUEUE_ARN, REGION, scopeKey, type LocalQueue, type Scope } from './queue.ts';

export interface DeliveryOptions {
  batchSize?: number;
  /** Seconds. Cuts short the backoff that reconcile asks for, so that five receives do not take minutes. */
  longestBackoff?: number;
}

/** The visibility timeout while a worker has a message. It is SQS's maximum, since we always return unfinished ones. */
const WHILE_HELD = 43_200;
/** Seconds until a message comes back after a crash, or a failure with no backoff of its own. */
const VISIBILITY_TIMEOUT = 2;
/** Five receives then take half a minute. */
const LONGEST_BACKOFF = 8;

const receivedSchema = z.object({
  MessageId: z.string(),
  ReceiptHandle: z.string(),
  Body: z.string(),
  MD5OfBody: z.string(),
  Attributes: z.record(z.string(), z.string()),
  MessageAttributes: z
    .record(z.string(), z.object({ DataType: z.string(), StringValue: z.string().optional() }))
    .default({}),
});
const replySchema = z.object({ Messages: z.array(receivedSchema).default([]) });
const resultSchema = z
  .object({ batchItemFailures: z.array(z.object({ itemIdentifier: z.string() })).nullish() })
  .nullish();

type Received = z.output<typeof receivedSchema>;

const recordOf = (message: Received) => ({
  messageId: message.MessageId,
  receiptHandle: message.ReceiptHandle,
  body: message.Body,
  md5OfBody: message.MD5OfBody,
  attributes: message.Attributes,
  messageAttributes: Object.fromEntries(
    Object.entries(message.MessageAttributes).map(([name, { DataType, StringValue }]) => [
      name,
      { dataType: DataType, stringValue: StringValue, stringListValues: [], binaryListValues: [] },
    ]),
  ),
  eventSource: 'aws:sqs',
  eventSourceARN: QUEUE_ARN,
  awsRegion: REGION,
});

/** By Lambda's rule, a result that cannot be read, or names a message that was not given, fails the whole batch. */
function failedIds(ids: readonly string[], result: unknown): readonly string[] {
  const parsed = resultSchema.safeParse(result);
  const failed = (parsed.data?.batchItemFailures ?? []).map(({ itemIdentifier }) => itemIdentifier);
  return parsed.success && failed.every((id) => ids.includes(id)) ? failed : ids;
}

/** Lambda's event source mapping: takes batches from the queue to reconcile while it has a free worker. */
export function startDelivery(
  queue: LocalQueue,
  pool: Pool,
  options: DeliveryOptions,
  onError: (error: unknown) => void,
) {
  const { batchSize = 10, longestBackoff = LONGEST_BACKOFF } = options;
  const QueueUrl = queue.address.url;
  const paused = new Map<string, Scope>();
  const working = new Map<Promise<void>, Received[]>();
  let parked: Received[] = [];
  let stopped = false;

  const report = (error: unknown) => (stopped ? undefined : onError(error));

  async function deliver(batch: Received[]): Promise<void> {
    const ids = batch.map(({ MessageId }) => MessageId);
    const failed = await pool.invoke({ Records: batch.map(recordOf) }).then(
      (result) => failedIds(ids, result),
      () => ids,
    );
    for (const { MessageId, ReceiptHandle } of batch) {
      const VisibilityTimeout = Math.min(queue.backoffs.get(ReceiptHandle) ?? VISIBILITY_TIMEOUT, longestBackoff);
      queue.backoffs.delete(ReceiptHandle);
      const [action, input] = failed.includes(MessageId)
        ? ['ChangeMessageVisibility', { VisibilityTimeout }]
        : ['DeleteMessage', {}];
      // It fails if reconcile's own backoff has run out already, and then the message is back in the queue.
      await queue.call(action, { QueueUrl, ReceiptHandle, ...input }).catch(() => undefined);
    }
  }

  function isPaused({ Body }: Received): boolean {
    if (paused.size === 0) return false;
    const notice = parseNotice(Body);
    return [...paused.values()].some((scope) => isAbout(scope, { notice: notice.ok ? notice.value : undefined }));
  }

  function dispatch(messages: Received[]): void {
    const { go = [], stay = [] } = Object.groupBy(messages, (message) => (isPaused(message) ? 'stay' : 'go'));
    parked.push(...stay);
    for (let at = 0; at < go.length; at += batchSize) {
      const batch = go.slice(at, at + batchSize);
      const work: Promise<void> = deliver(batch).finally(() => working.delete(work));
      working.set(work, batch);
    }
  }

  async function poll(): Promise<void> {
    while (!stopped) {
      if (working.size >= pool.size) await Promise.race(working.keys());
      const input = { QueueUrl, MaxNumberOfMessages: batchSize, WaitTimeSeconds: 1, VisibilityTimeout: WHILE_HELD };
      const reply = await queue.call('ReceiveMessage', {
        ...input,
        AttributeNames: ['All'],
        MessageAttributeNames: ['All'],
      });
      if (!stopped) dispatch(replySchema.parse(reply).Messages);
    }
  }

  poll().catch(report);

  return {
    stop: (): void => void (stopped = true),
    controls: {
      /** Withholds these messages from reconcile, leaving them in flight. Resolves when no invocation has one. */
      async pause(scope: Scope = {}): Promise<void> {
        paused.set(scopeKey(scope), scope);
        await Promise.all([...working].flatMap(([work, batch]) => (batch.some(isPaused) ? [work] : [])));
      },
      resume(scope: Scope = {}): void {
        paused.delete(scopeKey(scope));
        const messages = parked;
        parked = [];
        dispatch(messages);
      },
    },
  };
}
