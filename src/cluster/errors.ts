import { codeOf } from '../model/parsed.ts';

/** The API server answered, and refused. */
export class ApiError extends Error {
  override name = 'ApiError';
  readonly status: number;
  /** The request's path, without its query. */
  readonly path: string;
  /** The API server's own words, without the method, path and status that begin `message`. */
  readonly detail: string;

  constructor(
    status: number,
    message: string,
    { path = '', detail = message }: { path?: string; detail?: string } = {},
  ) {
    super(message);
    this.status = status;
    this.path = path;
    this.detail = detail;
  }
}

/** Node's codes for a certificate that either side rejected. All others have `CERT` in their name. */
const CERTIFICATE_CODES = [
  'UNABLE_TO_VERIFY_LEAF_SIGNATURE',
  'UNABLE_TO_DECODE_ISSUER_PUBLIC_KEY',
  'INVALID_CA',
  'INVALID_PURPOSE',
  'PATH_LENGTH_EXCEEDED',
];

/** No answer came: the network, TLS or a timeout. A write may still have been made. */
export class UnreachableError extends Error {
  override name = 'UnreachableError';

  /** Which part of TLS failed, going by Node's code for the cause. Undefined if the failure was not in TLS. */
  get tlsFailure(): 'hostname' | 'certificate' | 'protocol' | undefined {
    const code = codeOf(this.cause) ?? '';
    if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') return 'hostname';
    if (code.includes('CERT') || CERTIFICATE_CODES.includes(code)) return 'certificate';
    return code === 'EPROTO' || /^ERR_(TLS|SSL|OSSL)_/.test(code) ? 'protocol' : undefined;
  }
}

/** The Namespace `reroll-system` does not exist. */
export class NotInstalledError extends Error {}

/** The Secret of the fingerprint key exists, but holds no key. */
export class EmptyKeyError extends Error {}

export const hasStatus = (error: unknown, ...statuses: number[]): error is ApiError =>
  error instanceof ApiError && statuses.includes(error.status);

/** Turns "not found" into `undefined`, and nothing else. */
export async function unlessMissing<T>(request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  }
}

export async function orForbidden<T>(request: Promise<T>): Promise<T | 'forbidden'> {
  try {
    return await request;
  } catch (error) {
    if (hasStatus(error, 403)) return 'forbidden';
    throw error;
  }
}
