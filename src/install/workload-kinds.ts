import { kindsOf, withReferencedDeployments, type Kind } from '../model/kinds.ts';
import type { Settings } from '../model/settings.ts';

/** The kinds that Reroll reads and patches. */
export const workloadKinds = (settings: Settings): Kind[] => withReferencedDeployments(kindsOf(settings));

/** Resource names by API group, each once: the shape of a rule in RBAC, audit and admission alike. */
export function byGroup(resources: { group: string; resource: string }[]): [group: string, resources: string[]][] {
  return [...Map.groupBy(resources, ({ group }) => group)].map(([group, members]) => [
    group,
    [...new Set(members.map(({ resource }) => resource))],
  ]);
}
