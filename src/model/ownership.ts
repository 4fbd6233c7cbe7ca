import type { Children, Pod, Revision } from './children.ts';
import { matchesSelector } from './selector.ts';
import type { Workload } from './workload.ts';

/**
 * The pods of a kind whose controller we do not know. Selectors may overlap, so it follows each pod's owner references
 * through the namespace's ReplicaSets and workloads.
 */
export function selectPods(
  { kind, name, uid, selector }: Workload,
  pods: readonly Pod[],
  replicaSets: readonly Revision[],
  workloads: readonly Workload[],
): Pick<Children, 'pods' | 'unproven'> {
  const ownerOf = new Map([
    ...replicaSets.map((one) => [one.uid, one.ownerUid] as const),
    ...workloads.map((one) => [one.uid, one.owner?.uid] as const),
  ]);
  const isTop = (one: Workload) => !one.owner || one.kind === kind;
  const selected = pods
    .filter(({ labels }) => selector.length > 0 && matchesSelector(selector, labels))
    .map((pod) => {
      const owners = new Set([pod.owner?.uid]);
      for (const owner of owners) if (owner !== undefined) owners.add(ownerOf.get(owner));
      // We may not list ReplicationControllers, but those of a DeploymentConfig are named after it.
      const byName = kind.name === 'DeploymentConfig' && pod.owner?.name.replace(/-\d+$/, '') === name;
      return {
        pod,
        isOwn: owners.has(uid) || byName,
        topOwner: workloads.findLast((one) => owners.has(one.uid) && isTop(one)),
      };
    });
  const own = selected.filter(({ isOwn }) => isOwn).map(({ pod }) => pod);
  // An operator may make a workload or a pod with no owner reference. If it has pods that are its own, it did not.
  const unproven = selected
    .filter(({ isOwn, topOwner }) => !isOwn && topOwner?.kind !== kind)
    .filter(({ pod, topOwner }) => own.length === 0 || (pod.owner && !topOwner))
    .map(({ pod }) => pod);
  return { pods: [...own, ...unproven], unproven: new Set(unproven) };
}
