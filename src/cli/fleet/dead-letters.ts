// SQS cannot peek: reading a message means receiving it, which hides it from other readers for a while.
import {
  ChangeMessageVisibilityBatchCommand,
  DeleteMessageBatchCommand,
  GetQueueAttributesCommand,
  ReceiveMessageCommand,
  SQSClient,
  type BatchResultErrorEntry,
  type Message,
} from '@aws-sdk/client-sqs';
import pMap from 'p-map';
import { MINUTE, SECOND } from '../../model/duration.ts';
import { AWS_TIMEOUTS } from '../../model/limits.ts';
import { parseNotice, type Notice } from '../../model/notice.ts';
import { cannot } from '../../model/parsed.ts';
import { progress, say } from '../output/terminal.ts';
import type { Stack } from '../stack.ts';

/** The visibility timeout. If the CLI is interrupted, the messages that it received reappear after this. */
const HIDDEN_FOR = 2 * MINUTE;
/** Leaves time to process the received messages before they become visible again. */
const READ_FOR = HIDDEN_FOR / 3;
const BATCH = 10;
const CALLS_AT_ONCE = 8;

export interface Letter {
  id: string;
  receipt: string;
  body: string;
  notice: Notice | undefined;
  cluster: string | undefined;
  reason: string;
  sentAt: string;
}

export interface Reading {
  letters: Letter[];
  /** About how many more the queue has: hidden by another reader, or more than there was time to read. */
  unread: number;
  remove: (letters: readonly Letter[]) => Promise<void>;
}

function letterOf({ MessageId = '', ReceiptHandle = '', Body = '', Attributes, MessageAttributes }: Message): Letter {
  const parsed = parseNotice(Body);
  const notice = parsed.ok ? parsed.value : undefined;
  return {
    id: MessageId,
    receipt: ReceiptHandle,
    body: Body,
    notice,
    cluster: notice && notice.scope !== 'fleet' ? notice.cluster : MessageAttributes?.cluster?.StringValue,
    // Reconcile gives a reason, unless it crashed or timed out and SQS's redrive policy moved the message.
    reason: MessageAttributes?.reason?.StringValue ?? 'failed on every try',
    sentAt: new Date(Number(Attributes?.SentTimestamp ?? 0)).toISOString(),
  };
}

type BatchCall = (entries: { Id: string; ReceiptHandle: string }[]) => Promise<{ Failed?: BatchResultErrorEntry[] }>;

async function inBatches(letters: readonly Letter[], call: BatchCall): Promise<void> {
  const batches = Map.groupBy(letters, (_, index) => Math.floor(index / BATCH)).values();
  const send = (batch: Letter[]) => call(batch.map(({ receipt }, Id) => ({ Id: `${Id}`, ReceiptHandle: receipt })));
  const failed = (await pMap(batches, send, { concurrency: CALLS_AT_ONCE })).flatMap(({ Failed = [] }) => Failed);
  if (failed.length > 0) throw new Error(`SQS refused ${failed.length} of ${letters.length}: ${failed[0]?.Code}`);
}

/** Runs `work` on the dead letters, and then puts back those that it did not remove. */
export async function withDeadLetters<T>({ sqs }: Stack, work: (reading: Reading) => T | Promise<T>): Promise<T> {
  const client = new SQSClient({ ...sqs.client, requestHandler: AWS_TIMEOUTS, useQueueUrlAsEndpoint: false });
  const QueueUrl = sqs.deadLetterUrl;
  const taken = new Map<string, Letter>();

  async function count(): Promise<{ visible: number; hidden: number }> {
    const [visible, hidden] = ['ApproximateNumberOfMessages', 'ApproximateNumberOfMessagesNotVisible'] as const;
    const { Attributes } = await client.send(
      new GetQueueAttributesCommand({ QueueUrl, AttributeNames: [visible, hidden] }),
    );
    return { visible: Number(Attributes?.[visible] ?? 0), hidden: Number(Attributes?.[hidden] ?? 0) };
  }

  async function read(): Promise<number> {
    const { visible, hidden } = await count();
    const receive = {
      QueueUrl,
      MaxNumberOfMessages: BATCH,
      VisibilityTimeout: HIDDEN_FOR / SECOND,
      // Short polling samples only some SQS servers, so an empty response would not mean an empty queue.
      WaitTimeSeconds: 1,
      MessageAttributeNames: ['All'],
      MessageSystemAttributeNames: ['SentTimestamp' as const],
    };
    for (const end = Date.now() + READ_FOR; Date.now() < end;) {
      progress(`Reading the dead letters: ${taken.size} of about ${visible}`);
      const { Messages = [] } = await client.send(new ReceiveMessageCommand(receive));
      if (Messages.length === 0) return Math.max(0, Math.min(hidden, visible + hidden - taken.size));
      for (const letter of Messages.map(letterOf)) taken.set(letter.id, letter);
    }
    return Math.max(1, visible + hidden - taken.size);
  }

  async function remove(letters: readonly Letter[]): Promise<void> {
    await inBatches(letters, (Entries) => client.send(new DeleteMessageBatchCommand({ QueueUrl, Entries }))).catch(
      cannot('delete from the dead-letter queue'),
    );
    for (const { id } of letters) taken.delete(id);
  }

  const putBack = () =>
    inBatches([...taken.values()], (entries) => {
      const Entries = entries.map((entry) => ({ ...entry, VisibilityTimeout: 0 }));
      return client.send(new ChangeMessageVisibilityBatchCommand({ QueueUrl, Entries }));
    });

  try {
    const unread = await read().catch(cannot('read the dead-letter queue'));
    return await work({ letters: [...taken.values()], unread, remove });
  } finally {
    // The messages reappear by themselves, so a failure here must not mask the result of `work`.
    await putBack().catch(() => say('Some dead letters stay hidden for two minutes, as SQS would not put them back.'));
  }
}
