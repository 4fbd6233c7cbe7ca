import * as z from 'zod';
import type { ClusterApi } from './api.ts';
import { hasStatus } from './errors.ts';

export interface ListRequest {
  path: string;
  labelSelector?: string;
  fieldSelector?: string;
  /** With no fallback to whole objects, so that a list of Secrets cannot bring their data. */
  metadataOnly?: boolean;
  signal?: AbortSignal;
}

/** A page is in memory three times over: as bytes, as text and parsed. */
const PAGE_SIZE = '250';
const MAX_RESTARTS = 3;
export const METADATA_LIST = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1';

const pageSchema = z.object({
  metadata: z.object({ continue: z.string().optional() }),
  items: z.array(z.unknown()).nullable(),
});

/** Lists in pages and keeps only what `pick` returns, so that memory use depends on that and not on the whole list. */
export async function list<T>(
  api: ClusterApi,
  { path, labelSelector, fieldSelector, metadataOnly, signal }: ListRequest,
  pick: (item: unknown) => T | undefined,
): Promise<T[]> {
  let kept: T[] = [];
  let token: string | undefined;
  for (let restarts = 0; ;) {
    try {
      const query = { limit: PAGE_SIZE, continue: token, labelSelector, fieldSelector };
      const page = pageSchema.parse(
        await api.request({ path, query, signal, ...(metadataOnly && { accept: METADATA_LIST }) }),
      );
      for (const item of page.items ?? []) {
        const picked = pick(item);
        if (picked !== undefined) kept.push(picked);
      }
      token = page.metadata.continue;
      if (!token) return kept;
    } catch (error) {
      if (!hasStatus(error, 410) || ++restarts > MAX_RESTARTS) throw error;
      kept = [];
      token = undefined;
    }
  }
}
