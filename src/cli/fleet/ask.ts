import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import * as z from 'zod';
import { SECOND } from '../../model/duration.ts';
import { AWS_TIMEOUTS } from '../../model/limits.ts';
import { cannot, parseJson, parseWith } from '../../model/parsed.ts';
import { ANSWERS, type Answers } from '../../model/probe.ts';
import type { Stack } from '../stack.ts';

/** Just over the function's own timeout, so that its error comes before ours. */
const INVOKE_TIMEOUT = 70 * SECOND;

/** The function ran and failed, which may be the fault of the one cluster that it was asked about. */
export class FunctionError extends Error {}

const errorSchema = z.object({ errorMessage: z.string() });
const schemas: { [Ask in keyof Answers]: z.ZodType<Answers[Ask]> } = ANSWERS;

export type Asker = <Ask extends keyof Answers>(ask: Ask, cluster: string) => Promise<Answers[Ask]>;

/** Invokes reconcile with probes, so that results reflect its network and permissions and not this machine's. */
export function openAsker({ reconcile: { client: config, name } }: Stack): Asker {
  const client = new LambdaClient({ ...config, requestHandler: { ...AWS_TIMEOUTS, requestTimeout: INVOKE_TIMEOUT } });
  return async (ask, cluster) => {
    const Payload = JSON.stringify({ probe: { cluster, ask } });
    const reply = await client
      .send(new InvokeCommand({ FunctionName: name, Payload }))
      .catch(cannot(`invoke the function ${name}`));
    const json = parseJson(reply.Payload?.transformToString() ?? '');
    if (reply.FunctionError !== undefined) {
      const reason = errorSchema.safeParse(json.ok && json.value).data?.errorMessage ?? 'no reason given';
      throw new FunctionError(`the function ${name} failed: ${reason.split('\n')[0]}. Read its log`);
    }
    const answer = json.ok ? parseWith(schemas[ask], json.value) : json;
    if (!answer.ok) throw new Error(`cannot read the answer of the function ${name}: ${answer.error}`);
    return answer.value;
  };
}
