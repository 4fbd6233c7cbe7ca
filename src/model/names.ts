import * as z from 'zod';

export const FIELD_MANAGER = 'reroll';
/** Of `reroll wait`. Patches by `reroll` itself make no notice. */
export const REQUEST_MANAGER = 'reroll-wait';
export const SYSTEM_NAMESPACE = 'reroll-system';
/** The Secret in `reroll-system` that holds the fingerprint key. */
export const KEY_SECRET = 'reroll-key';
/** The ConfigMap in `reroll-system` that each sweep touches, so that its audit event measures the feed. */
export const HEARTBEAT = 'reroll-heartbeat';
/** The ConfigMap in `reroll-system` that holds the last measured feed lag, and refusals. Its writes make no notice. */
export const FEED_STATUS = 'reroll-feed';

export const RECORD = 'reroll/record';
export const HOLD = 'reroll/hold';
export const REQUESTED_AT = 'reroll/requested-at';
export const RESTARTED_AT = 'reroll/restarted-at';
export const LAST_RELOADED_FROM = 'reloader.stakater.com/last-reloaded-from';
export const ROLLOUT_STRATEGY = 'reloader.stakater.com/rollout-strategy';
export const MATCH = 'reloader.stakater.com/match';
export const IGNORE = 'reloader.stakater.com/ignore';
export const WAVE_HASH = 'wave.pusher.com/config-hash';
/** The label on Jobs that Reroll made. Its value is the uid of the Job or CronJob that they came from. */
export const RUN_OF = 'reroll/run-of';

const LABEL = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;

export const isNamespaceName = (text: string): boolean => text.length <= 63 && LABEL.test(text);
export const isObjectName = (text: string): boolean =>
  text.length <= 253 && text.split('.').every((part) => LABEL.test(part));

export const namespaceName = z
  .string()
  .refine(isNamespaceName, 'expected a namespace name: at most 63 lower-case letters, digits and "-"');
export const objectName = z
  .string()
  .refine(isObjectName, 'expected an object name: at most 253 lower-case letters, digits, "-" and "."');
export const clusterId = z
  .string()
  .regex(
    /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/,
    'expected a cluster id: at most 63 lower-case letters, digits and "-"',
  );
