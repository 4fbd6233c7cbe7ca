import { Logger } from '@aws-lambda-powertools/logger';

export type Fields = Record<string, unknown>;

/** JSON lines on standard output and error. Keep the message fixed and put what varies into the fields. */
export interface Log {
  info: (message: string, fields?: Fields) => void;
  warn: (message: string, fields?: Fields) => void;
  error: (message: string, fields?: Fields) => void;
}

export interface FunctionLog extends Log {
  /** For the middleware that gives it each invocation's Lambda context. */
  logger: Logger;
}

/** A log that adds `shared` to the fields of each line. */
export const withFields = (log: Log, shared: Fields): Log => ({
  info: (message, fields) => log.info(message, { ...shared, ...fields }),
  warn: (message, fields) => log.warn(message, { ...shared, ...fields }),
  error: (message, fields) => log.error(message, { ...shared, ...fields }),
});

export function openLog(service: string): FunctionLog {
  const logger = new Logger({ serviceName: service });
  return {
    logger,
    info: (message, fields = {}) => logger.info(message, fields),
    warn: (message, fields = {}) => logger.warn(message, fields),
    error: (message, fields = {}) => logger.error(message, fields),
  };
}
