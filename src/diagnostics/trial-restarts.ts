// Sends the patch of a restart as a dry run, which passes through the cluster's webhooks and policies like a real one.
import pMap from 'p-map';
import { JSON_PATCH, type ClusterApi } from '../cluster/api.ts';
import { hasStatus, type ApiError } from '../cluster/errors.ts';
import { pathOf } from '../cluster/paths.ts';
import { getWorkload } from '../cluster/workloads.ts';
import { trialStamp } from '../decision/queries.ts';
import { UPDATE_POLICY } from '../install/admission.ts';
import { pointerTo, type PatchOperation } from '../model/json.ts';
import { RECORD } from '../model/names.ts';
import { messageOf } from '../model/parsed.ts';
import type { Workload } from '../model/workload.ts';
import type { Context } from '../reconcile/context.ts';
import { isDeniedBy, refusalOf } from './dry-run.ts';
import { isAllowed } from './permissions.ts';
import type { Sample } from './samples.ts';

const TRIALS_AT_ONCE = 16;
const ATTEMPTS = 3;

export type Deadline = Pick<Context, 'isLate' | 'signal'>;

type Outcome = { is: 'passed' } | { is: 'refused'; refusal: ApiError } | { is: 'untried'; why: string };
export type Trial = Outcome & { sample: Sample };

const untried = (why: string): Outcome => ({ is: 'untried', why });
const OUT_OF_TIME = untried('the time ran out');
const GONE = untried('deleted meanwhile');
const FORBIDDEN = untried('RBAC forbids it');

function restartPatch({ config }: Sample, workload: Workload, now: number): PatchOperation[] {
  const { resourceVersion, hasAnnotations } = workload.target;
  return [
    { op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion },
    hasAnnotations
      ? { op: 'add', path: pointerTo('metadata', 'annotations', RECORD), value: '{}' }
      : { op: 'add', path: '/metadata/annotations', value: { [RECORD]: '{}' } },
    ...trialStamp({ ...config, workload }, now),
  ];
}

async function tryRestart(api: ClusterApi, sample: Sample, signal: AbortSignal): Promise<Outcome> {
  const { kind, namespace, name } = sample;
  const path = pathOf(kind, namespace, name);
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const workload = await getWorkload(api, kind, namespace, name, signal);
    if (!workload) return GONE;
    const body = restartPatch(sample, workload, api.now());
    const refusal = await refusalOf(api, { method: 'PATCH', path, body, contentType: JSON_PATCH, signal });
    if (!refusal) return { is: 'passed' };
    if (refusal.status === 404) return GONE;
    if (refusal.status === 409) continue;
    // RBAC and admission both answer 403, and missing RBAC has a check of its own.
    const permission = { verb: 'patch', group: kind.group, resource: kind.resource, name, namespace };
    const mayBeRbac = refusal.status === 403 && !isDeniedBy(UPDATE_POLICY, refusal);
    return mayBeRbac && !(await isAllowed(api, permission, signal)) ? FORBIDDEN : { is: 'refused', refusal };
  }
  return untried('the patch kept meeting a conflict');
}

/** Gives a result for every sample, also when the time runs out or a request fails. */
export function tryRestarts(api: ClusterApi, samples: readonly Sample[], deadline: Deadline): Promise<Trial[]> {
  const { isLate, signal } = deadline;
  async function outcomeOf(sample: Sample): Promise<Outcome> {
    if (isLate() || signal.aborted) return OUT_OF_TIME;
    return tryRestart(api, sample, signal).catch((error: unknown) => {
      if (signal.aborted) return OUT_OF_TIME;
      return hasStatus(error, 403) ? FORBIDDEN : untried(messageOf(error));
    });
  }
  return pMap(samples, async (sample) => ({ sample, ...(await outcomeOf(sample)) }), { concurrency: TRIALS_AT_ONCE });
}
