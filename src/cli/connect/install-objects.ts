import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { JSON_PATCH, type ClusterApi } from '../../cluster/api.ts';
import { collectionPath, objectPath, type Manifest } from '../../install/manifest.ts';
import { MINUTE } from '../../model/duration.ts';
import { describe, isOurs, read, remove, type Live } from './installed.ts';
import type { Journal } from './journal.ts';

/** The fields that an upgrade or new settings may change. Others, such as a hold on the Namespace, are left alone. */
const OWN_FIELD: Partial<Record<Manifest['kind'], string>> = {
  ValidatingAdmissionPolicy: 'spec',
  ValidatingAdmissionPolicyBinding: 'spec',
  ClusterRole: 'rules',
  Role: 'rules',
  ClusterRoleBinding: 'subjects',
  RoleBinding: 'subjects',
};

async function waitFor<T>(what: string, { signal }: Journal, poll: () => Promise<T | undefined>): Promise<T> {
  for (const end = Date.now() + MINUTE; Date.now() < end; await sleep(200)) {
    signal?.throwIfAborted();
    const found = await poll();
    if (found !== undefined) return found;
  }
  throw new Error(`waited a minute for ${what}`);
}

/** A Namespace that `disconnect` has just deleted takes some seconds to go. */
async function readSettled(api: ClusterApi, journal: Journal, object: Manifest): Promise<Live | undefined> {
  const settled = await waitFor(`the deletion of ${describe(object)} to finish`, journal, async () => {
    const live = await read(api, object);
    return live?.metadata.deletionTimestamp === undefined ? { live } : undefined;
  });
  return settled.live;
}

const create = (api: ClusterApi, object: Manifest | Live) =>
  api.request({ method: 'POST', path: collectionPath(object), body: object, discard: true });

async function update(api: ClusterApi, journal: Journal, object: Manifest, live: Live, field: string): Promise<void> {
  const set = (value: unknown, dryRun?: 'All') =>
    api.request({
      method: 'PATCH',
      path: objectPath(object),
      query: { dryRun },
      contentType: JSON_PATCH,
      body: [{ op: 'add', path: `/${field}`, value: value ?? null }],
    });
  // Only the API server knows its defaults, so a dry run shows what the object would become.
  const next = z.looseObject({}).parse(await set(object[field], 'All'));
  if (isDeepStrictEqual(next[field], live[field])) return;
  await journal.take({
    what: `update ${describe(object)}`,
    run: () => set(object[field]),
    undo: () => set(live[field]),
  });
}

/** Creates or updates each object. An existing Namespace may belong to someone else; any other object must be ours. */
export async function installObjects(api: ClusterApi, journal: Journal, objects: Manifest[]): Promise<void> {
  for (const object of objects) {
    const live = await readSettled(api, journal, object);
    const field = OWN_FIELD[object.kind];
    if (live === undefined) {
      const what = `create ${describe(object)}`;
      await journal.take({ what, run: () => create(api, object), undo: () => remove(api, object) });
    } else if (!isOurs(live) && object.kind !== 'Namespace') {
      throw new Error(`${describe(object)} exists and is not Reroll's: rename or delete it`);
    } else if (field !== undefined) await update(api, journal, object, live, field);
  }
}

/** Deletes objects that earlier settings needed and the current ones do not. */
export async function pruneObjects(api: ClusterApi, journal: Journal, installed: Live[], objects: Manifest[]) {
  const wanted = new Set(objects.map(objectPath));
  for (const live of installed.filter((object) => !wanted.has(objectPath(object))).toReversed()) {
    await journal.take({
      what: `delete ${describe(live)}`,
      run: () => remove(api, live),
      undo: async () => (await read(api, live)) ?? create(api, live),
    });
  }
}

const filledSchema = z.object({ data: z.object({ token: z.base64().min(1) }) });

export const serviceAccountToken = (api: ClusterApi, journal: Journal, secret: Manifest): Promise<string> =>
  waitFor(`Kubernetes to put a token into ${describe(secret)}`, journal, async () => {
    const token = filledSchema.safeParse(await read(api, secret)).data?.data.token;
    return token && Buffer.from(token, 'base64').toString();
  });
