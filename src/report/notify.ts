import { SECOND } from '../model/duration.ts';
import type { NotifyTarget } from '../model/settings.ts';
import { formatMessage } from './notify-formats.ts';
import type { Notification } from './notify-summary.ts';

const TIMEOUT = 5 * SECOND;

/** Only a code or a name: the messages of `fetch` quote the URL, which is a secret. */
function reasonOf(error: unknown): string {
  const cause = error instanceof Error && error.cause instanceof Error ? error.cause : error;
  if (!(cause instanceof Error)) return 'out of time';
  if (cause.name === 'TimeoutError') return 'no answer in time';
  if (cause.name === 'AbortError') return 'out of time';
  return 'code' in cause && typeof cause.code === 'string' ? cause.code : 'the request could not be made';
}

/** Sends the notifications that the target wants as one message. Throws if it was not delivered. */
export async function notify(
  target: NotifyTarget,
  url: string,
  notifications: readonly Notification[],
  signal?: AbortSignal,
): Promise<void> {
  const wanted = notifications.filter(({ topic }) => target.on.includes(topic));
  if (wanted.length === 0) return;
  const failure = (reason: string) =>
    new Error(
      `cannot notify ${target.type}${target.secret === undefined ? '' : ` at notify/${target.secret}`}: ${reason}`,
    );

  const parsed = URL.parse(url);
  if (!parsed || !/^https?:$/.test(parsed.protocol) || parsed.username || parsed.password) {
    throw failure('expected an http or https URL without a user or password');
  }
  const response = await fetch(parsed, {
    method: 'POST',
    headers: { 'content-type': 'application/json; charset=utf-8' },
    body: formatMessage(target.type, wanted),
    redirect: 'manual',
    signal: AbortSignal.any([AbortSignal.timeout(TIMEOUT), ...(signal ? [signal] : [])]),
  }).catch((error: unknown) => Promise.reject(failure(reasonOf(error))));
  // The reply may quote the URL too.
  await response.body?.cancel().catch(() => undefined);
  if (!response.ok) throw failure(`it answered ${response.status}`);
}
