import { ApiError, UnreachableError } from '../cluster/errors.ts';
import { RegionError } from '../fleet/errors.ts';
import { codeOf } from '../model/parsed.ts';
import { say } from './output/terminal.ts';
import { UsageError } from './usage-error.ts';

/** How the names of the AWS SDK's errors begin when credentials are missing or have expired. */
const AWS_LOGIN = /^(CredentialsProviderError|TokenProviderError|ExpiredToken|UnrecognizedClient|InvalidClientTokenId)/;
const NO_ANSWER = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'ETIMEDOUT'];

const isNoAnswer = (error: Error) => error.name === 'TimeoutError' || NO_ANSWER.includes(codeOf(error) ?? '');

/** Advice for the failures that any command can run into. */
function adviceFor(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  if (error instanceof UnreachableError) {
    return error.tlsFailure
      ? "Check the kubeconfig's certificate authority, and --context"
      : 'Check --context, and that this machine can reach the cluster';
  }
  if (error instanceof ApiError) {
    if (error.status === 401) return "The kubeconfig's credentials have expired or are wrong: log in again";
    return error.status === 403 ? 'Ask for that permission, or choose another --context' : undefined;
  }
  if (AWS_LOGIN.test(error.name)) return 'Log in to AWS, or set AWS_PROFILE';
  if (error.name.startsWith('AccessDenied')) return 'Ask for that permission, or set another AWS_PROFILE';
  if (error instanceof RegionError) return 'Set AWS_REGION';
  const deeper = adviceFor(error.cause);
  if (deeper !== undefined || !isNoAnswer(error)) return deeper;
  return 'Check the network, or with --local that "reroll local" is still running';
}

/** Prints the error, and returns the exit code: 2 for a usage error, and 1 for anything else. */
export function reportFailure(error: unknown): number {
  const message = error instanceof Error ? error.message || error.name : String(error);
  const [first = '', ...rest] = message.split('\n');
  const advice = error instanceof UsageError ? undefined : adviceFor(error);
  say(`reroll: ${advice === undefined ? first : `${first.replace(/\.$/, '')}. ${advice}.`}`, ...rest);
  if (process.env.REROLL_DEBUG) console.error(error);
  return error instanceof UsageError ? 2 : 1;
}
