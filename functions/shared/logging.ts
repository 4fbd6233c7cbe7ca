import { injectLambdaContext } from '@aws-lambda-powertools/logger/middleware';
import type { FunctionLog } from '../../src/report/log.ts';

/**
 * A middy middleware that puts the Lambda context, with the request's id, on every line. It never logs the event,
 * whatever `POWERTOOLS_LOGGER_LOG_EVENT` says: an event can hold a token, or a Secret's data.
 */
export const logging = ({ logger }: FunctionLog) => injectLambdaContext(logger, { logEvent: false });
