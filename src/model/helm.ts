// What Helm leaves in a cluster. It keeps each revision of a release in a Secret, whose labels give its state.
import * as z from 'zod';
import { lenient, metadataSchema, timeSchema } from './metadata.ts';
import { isNamespaceName, isObjectName } from './names.ts';
import type { Labels } from './selector.ts';

/** Marks a resource that Helm writes before or after the others. Such a one does not name its release. */
export const HELM_HOOK = 'helm.sh/hook';
const LONGEST_NAME = 53;

export interface HelmRelease {
  /** `shop/web`. */
  id: string;
  namespace: string;
  name: string;
}

/** The release that owns an object with these annotations. */
export function helmReleaseOf(annotations: Labels): HelmRelease | undefined {
  const { 'meta.helm.sh/release-name': name = '', 'meta.helm.sh/release-namespace': namespace = '' } = annotations;
  const isValid = name.length <= LONGEST_NAME && isObjectName(name) && isNamespaceName(namespace);
  return isValid ? { id: `${namespace}/${name}`, namespace, name } : undefined;
}

export interface HelmRevision {
  number: number;
  /** Such as `pending-upgrade`, `deployed` or `failed`. */
  status: string;
  createdAt: number;
  /** When Helm last wrote it. For one that has failed, that is when it did. */
  modifiedAt: number;
}

const secretSchema = z.object({
  metadata: metadataSchema.extend({ managedFields: z.array(z.object({ time: lenient(timeSchema) })).default([]) }),
});

export function toHelmRevision(item: unknown): HelmRevision {
  const { labels, creationTimestamp: createdAt, managedFields } = secretSchema.parse(item).metadata;
  // The label `modifiedAt` is of no use: each revision inherits it from the one before.
  const modifiedAt = Math.max(createdAt, ...managedFields.map(({ time = 0 }) => time));
  return { number: Number(labels.version) || 0, status: labels.status ?? '', createdAt, modifiedAt };
}
