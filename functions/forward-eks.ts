import middy from '@middy/core';
import type { CloudWatchLogsEvent } from 'aws-lambda';
import * as z from 'zod';
import { forward } from '../src/audit/forward.ts';
import { cached } from '../src/fleet/cache.ts';
import { getParameter } from '../src/fleet/store-ssm.ts';
import { MINUTE } from '../src/model/duration.ts';
import { openLog } from '../src/report/log.ts';
import { readEnv, required } from './shared/env.ts';
import { logging } from './shared/logging.ts';

const env = readEnv({
  REROLL_AUDIT_URL: z.url({ protocol: /^https$/, error: 'expected an https URL' }),
  REROLL_TOKEN_PARAMETER: required,
});
const log = openLog('forward-eks');

const token = cached(15 * MINUTE, async () => {
  const value = (await getParameter(env.REROLL_TOKEN_PARAMETER, true))?.trim();
  // Validated here, because the error for an invalid header value would quote the token.
  if (value !== undefined && /^[!-~]+$/.test(value)) return value;
  throw new Error(`the SSM parameter ${env.REROLL_TOKEN_PARAMETER} is missing or holds no token`);
});

export const handler = middy<CloudWatchLogsEvent, void>({ timeoutEarlyInMillis: 500 })
  .use(logging(log))
  .handler(async (event, _context, { signal }) => {
    const counts = await forward(event, { url: env.REROLL_AUDIT_URL, token }, signal);
    if (counts.skipped > 0) log.warn('some log lines could not be read', counts);
  });
