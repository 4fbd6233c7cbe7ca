// Tells somebody's write to a workload from a status update, a scale or Reroll's own patch. A watch event names no verb,
// subresource or user, so this compares the metadata with that of the version before.
import type { ObjectMetadata } from '../cluster/watch.ts';
import { canonicalJson, digest, isJsonObject, valueAt } from '../model/json.ts';
import { FIELD_MANAGER, RECORD } from '../model/names.ts';

type Entry = ObjectMetadata['managedFields'][number];

/** As much of one version as the comparison needs. */
export interface WorkloadVersion {
  generation: number;
  /** A digest of all that others may write. */
  theirs: string;
  /** A digest of the fields that Reroll owns. */
  ours: string;
  /** A digest of the record. */
  record: string | undefined;
  /** The other managers, each with the time of its last write. */
  managers: string[];
  /** Whether no manager of the object owns `replicas`. A scale takes it from them. */
  mayBeScaled: boolean;
}

/** The Deployment controller writes this one through the status. */
const REVISION = 'deployment.kubernetes.io/revision';

const idOf = ({ manager, time }: Entry): string => `${manager}@${time}`;

/** The first scale takes `replicas` from its manager. */
function withoutReplicas({ fieldsV1 }: Entry): unknown {
  if (!isJsonObject(fieldsV1) || !isJsonObject(fieldsV1['f:spec'])) return fieldsV1;
  return { ...fieldsV1, 'f:spec': { ...fieldsV1['f:spec'], 'f:replicas': undefined } };
}

const isTheirs = ({ subresource, manager }: Entry): boolean => !subresource && manager !== FIELD_MANAGER;

export function versionOf(metadata: ObjectMetadata): WorkloadVersion {
  const { uid, generation, deletionTimestamp, labels, managedFields } = metadata;
  const { [RECORD]: record, [REVISION]: _, ...annotations } = metadata.annotations;
  const theirs = managedFields.filter(isTheirs);
  const managers = theirs.map(idOf);
  const written = canonicalJson([uid, deletionTimestamp, labels, annotations, managers]);
  return {
    generation,
    // Not `canonicalJson`, which drops the empty objects that stand for fields here.
    theirs: digest(written + JSON.stringify(theirs.map(withoutReplicas))),
    ours: digest(JSON.stringify(managedFields.filter(({ manager }) => manager === FIELD_MANAGER))),
    record: record && digest(record),
    managers,
    mayBeScaled: theirs.length > 0 && !theirs.some(({ fieldsV1 }) => valueAt(fieldsV1, ['f:spec', 'f:replicas'])),
  };
}

/** With no earlier version to compare, any change may be somebody's. */
export function isTheirWrite(before: WorkloadVersion | undefined, after: WorkloadVersion): boolean {
  if (before?.theirs !== after.theirs) return true;
  // Whoever else writes a record becomes its manager. Removing one leaves no such trace.
  if (before.record !== after.record) return after.record === undefined;
  if (before.ours !== after.ours) return true;
  // A scale moves only the generation: its entry has no time, and after a scale to zero there is no entry.
  return before.generation !== after.generation && !after.mayBeScaled;
}

/** The manager whose time has moved. A write that only removes fields moves none. */
export const writerOf = (before: WorkloadVersion | undefined, { managedFields }: ObjectMetadata): string | undefined =>
  before && managedFields.find((entry) => isTheirs(entry) && !before.managers.includes(idOf(entry)))?.manager;
