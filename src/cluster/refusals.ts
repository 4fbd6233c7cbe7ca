// Refusals share a ConfigMap with the feed's lag, because every connected cluster lets Reroll write that one.
import { FEED_STATUS } from '../model/names.ts';
import { parseJson } from '../model/parsed.ts';
import { refusalSchema, type Refusal, type Refusals } from '../model/refusal.ts';
import type { ClusterApi } from './api.ts';
import { readKeys, writeState } from './state.ts';

const PREFIX = 'refused.';

export async function readRefusals(api: ClusterApi, signal?: AbortSignal): Promise<Refusals> {
  const data = await readKeys(api, FEED_STATUS, signal);
  return new Map(
    Object.entries(data).flatMap(([key, text]) => {
      const json = parseJson(text);
      const refusal = key.startsWith(PREFIX) && json.ok ? refusalSchema.safeParse(json.value).data : undefined;
      return refusal ? [[key.slice(PREFIX.length), refusal] as const] : [];
    }),
  );
}

/** Each has a key of its own, so that passes need not take turns. Null removes one. */
export async function writeRefusals(
  api: ClusterApi,
  changes: readonly (readonly [uid: string, refusal: Refusal | null])[],
  signal?: AbortSignal,
): Promise<void> {
  const fields = changes.map(([uid, refusal]) => [PREFIX + uid, refusal && JSON.stringify(refusal)] as const);
  if (fields.length > 0) await writeState(api, FEED_STATUS, Object.fromEntries(fields), signal);
}
