// Stands in for the Argo Rollouts controller, as that was seen to treat a canary with no traffic routing.
// It knows `setWeight`, a `pause` with no duration, abort and `restartAt`. It has no progress deadline.
import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasStatus } from '../../src/cluster/errors.ts';
import { formatTime } from '../../src/model/duration.ts';
import { deployment, ownedBy } from './objects.ts';
import { defineKind, isReady, patchStatus } from './scenes.ts';

const KIND = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout' };
const HASH = 'rollouts-pod-template-hash';
const REVISION = 'rollout.argoproj.io/revision';

/** Two pods, of which a release replaces one and then waits to be promoted. It takes the options of `deployment`. */
export function rollout(name, options) {
  const { metadata, spec } = deployment(name, options);
  const strategy = { canary: { steps: [{ setWeight: 50 }, { pause: {} }] } };
  return { ...KIND, metadata, spec: { replicas: 2, strategy, ...spec } };
}

/** As `kubectl argo rollouts` does them. Writes to a status are not audited. */
export const abort = (ns, object) => patchStatus(ns, object, { abort: true });
export const promote = (ns, object) => patchStatus(ns, object, { pauseConditions: null });

const hashOf = ({ metadata }) => metadata.labels[HASH];
const revisionOf = ({ metadata }) => Number(metadata.annotations[REVISION]);

/** Makes or updates the ReplicaSet of the present template, which gets a copy of the Rollout's annotations. */
async function syncReplicaSet(ns, live, current, sets) {
  const { metadata, spec } = live;
  const found = sets.find((set) => hashOf(set) === current);
  const revision = `${1 + Math.max(0, ...sets.filter((set) => set !== found).map(revisionOf))}`;
  const annotations = { ...metadata.annotations, [REVISION]: revision };
  if (metadata.annotations?.[REVISION] !== revision) await ns.annotate(live, { [REVISION]: revision });
  if (found) {
    if (Object.entries(annotations).some(([key, value]) => found.metadata.annotations[key] !== value))
      await ns.annotate(found, annotations);
    return revision;
  }
  const labels = { ...spec.template.metadata.labels, [HASH]: current };
  const template = { ...spec.template, metadata: { ...spec.template.metadata, labels } };
  await ns.create(
    ownedBy(live, {
      apiVersion: 'apps/v1',
      kind: 'ReplicaSet',
      metadata: { name: `${metadata.name}-${current}`, labels, annotations },
      spec: { replicas: 0, selector: { matchLabels: labels }, template },
    }),
  );
  return revision;
}

/** Gives whether every ReplicaSet has its share. One shrinks only when the others' pods are Ready. */
async function scale(ns, sets, pods, shareOf) {
  const isUp = (set) => pods.filter((pod) => hashOf(pod) === hashOf(set) && isReady(pod)).length >= shareOf(set);
  const allUp = sets.every(isUp);
  for (const set of sets) {
    const replicas = shareOf(set);
    if (replicas > set.spec.replicas || (replicas < set.spec.replicas && allUp))
      await ns.patch(set, { spec: { replicas } });
  }
  return allUp && sets.every((set) => set.spec.replicas === shareOf(set));
}

/** Evicts one old pod if all are Ready, and gives `restartedAt`, which is set before the last replacement is Ready. */
async function restart(ns, { spec, status }, sets, pods) {
  const { restartAt } = spec;
  if (!restartAt || restartAt === status?.restartedAt || Date.parse(restartAt) > Date.now()) return status?.restartedAt;
  // A pod of that very second stays.
  const old = pods.filter(({ metadata }) => Date.parse(metadata.creationTimestamp) < Date.parse(restartAt));
  const wanted = Math.max(
    spec.replicas,
    sets.reduce((sum, set) => sum + set.spec.replicas, 0),
  );
  if (old.length > 0 && pods.filter(isReady).length >= wanted) {
    const pod = old.pop();
    const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: pod.metadata.name } };
    await ns.api.request({ method: 'POST', path: `${ns.pathOf(pod)}/eviction`, body });
    pods.splice(pods.indexOf(pod), 1);
  }
  return old.length === 0 ? restartAt : status?.restartedAt;
}

/** In Argo's order, so a paused or aborted Rollout does not show that it is restarting. */
function phaseOf(spec, status, revision) {
  const { replicas = 0, updatedReplicas: updated = 0, availableReplicas: available = 0 } = status;
  if (status.abort) return ['Degraded', `RolloutAborted: Rollout aborted update to revision ${revision}`];
  if (status.pauseConditions) return ['Paused', 'CanaryPauseStep'];
  if (spec.restartAt !== status.restartedAt) return ['Progressing', 'rollout is restarting'];
  if (updated < spec.replicas) return ['Progressing', 'more replicas need to be updated'];
  if (available < updated) return ['Progressing', 'updated replicas are still becoming available'];
  if (replicas > updated) return ['Progressing', 'old replicas are pending termination'];
  if (status.stableRS !== status.currentPodHash) return ['Progressing', 'waiting for all steps to complete'];
  return ['Healthy'];
}

const PROGRESSING = {
  Healthy: { status: 'True', reason: 'NewReplicaSetAvailable' },
  Progressing: { status: 'True', reason: 'ReplicaSetUpdated' },
  Paused: { status: 'Unknown', reason: 'RolloutPaused' },
  Degraded: { status: 'False', reason: 'RolloutAborted' },
};

async function reconcile(ns, live) {
  const { metadata, spec, status: before = {} } = live;
  const { steps } = spec.strategy.canary;
  const ownSets = async () =>
    (await ns.list('apps/v1', 'ReplicaSet', HASH)).filter(
      (set) => set.metadata.ownerReferences[0].uid === metadata.uid,
    );
  const current = hash('sha256', JSON.stringify(spec.template)).slice(0, 10);
  const revision = await syncReplicaSet(ns, live, current, await ownSets());
  const [sets, pods] = [await ownSets(), await ns.pods(live)];

  // A new template ends an abort or a pause. The first one, and a return to the stable one, skip the steps.
  const kept = before.currentPodHash === current ? before : {};
  let stable = before.stableRS ?? current;
  let step = stable === current ? steps.length : kept.abort ? 0 : (kept.currentStepIndex ?? 0);
  if (kept.controllerPause && !kept.pauseConditions && !kept.abort) step++;

  const weight = step === steps.length ? 100 : steps.slice(0, step + 1).findLast((one) => one.setWeight).setWeight;
  const canary = kept.abort ? 0 : Math.ceil((spec.replicas * weight) / 100);
  const shares = { [stable]: spec.replicas - canary, [current]: canary };
  const restartedAt = await restart(ns, live, sets, pods);
  const isScaled = await scale(ns, sets, pods, (set) => shares[hashOf(set)] ?? 0);
  if (isScaled && !kept.abort && steps[step]?.setWeight) step++;
  else if (isScaled && step === steps.length) stable = current;

  const now = formatTime(Date.now());
  const isPaused = !kept.abort && steps[step]?.pause !== undefined;
  const count = (list) => list.length || undefined;
  const status = {
    observedGeneration: `${metadata.generation}`,
    currentPodHash: current,
    stableRS: stable,
    currentStepIndex: step,
    ...(kept.abort && { abort: true, abortedAt: kept.abortedAt ?? now }),
    ...(isPaused && {
      controllerPause: true,
      pauseConditions: kept.pauseConditions ?? [{ reason: 'CanaryPauseStep', startTime: now }],
    }),
    restartedAt,
    replicas: count(pods),
    updatedReplicas: count(pods.filter((pod) => hashOf(pod) === current)),
    readyReplicas: count(pods.filter(isReady)),
    availableReplicas: count(pods.filter(isReady)),
  };
  const [phase, message] = phaseOf(spec, status, revision);
  const conditions = [{ type: 'Progressing', ...PROGRESSING[phase] }];
  const body = { ...live, status: { ...status, phase, message, conditions } };
  await ns.api.request({ method: 'PUT', path: `${ns.pathOf(live)}/status`, body });
}

/** Runs the Rollouts of this namespace alone. Gives a function that stops it. */
export async function startArgo(ns) {
  await defineKind(ns, KIND);
  let stopped = false;
  const running = (async () => {
    while (!stopped) {
      try {
        for (const live of await ns.list(KIND.apiVersion, KIND.kind)) await reconcile(ns, live);
      } catch (error) {
        // Somebody else wrote first.
        if (!hasStatus(error, 409)) throw error;
      }
      await sleep(250);
    }
  })();
  return () => {
    stopped = true;
    return running;
  };
}
