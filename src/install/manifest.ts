import type {
  KubernetesObject,
  V1ClusterRole,
  V1ClusterRoleBinding,
  V1Namespace,
  V1ObjectMeta,
  V1Role,
  V1RoleBinding,
  V1Secret,
  V1ServiceAccount,
  V1ValidatingAdmissionPolicy,
  V1ValidatingAdmissionPolicyBinding,
} from '@kubernetes/client-node';
import { stringify } from 'yaml';
import { pathOf } from '../cluster/paths.ts';
import { apiVersionOf, NAMESPACES, SOURCES, type Resource } from '../model/kinds.ts';

const rbac = (resource: string): Resource => ({ group: 'rbac.authorization.k8s.io', version: 'v1', resource });
const admission = (resource: string): Resource => ({ group: 'admissionregistration.k8s.io', version: 'v1', resource });

/** Every kind that Reroll installs, each after the kinds that it depends on. */
export const INSTALLED_KINDS = [
  'Namespace',
  'ValidatingAdmissionPolicy',
  'ValidatingAdmissionPolicyBinding',
  'ServiceAccount',
  'Secret',
  'ClusterRole',
  'Role',
  'ClusterRoleBinding',
  'RoleBinding',
] as const;

export type InstalledKind = (typeof INSTALLED_KINDS)[number];

interface Models {
  Namespace: V1Namespace;
  ValidatingAdmissionPolicy: V1ValidatingAdmissionPolicy;
  ValidatingAdmissionPolicyBinding: V1ValidatingAdmissionPolicyBinding;
  ServiceAccount: V1ServiceAccount;
  Secret: V1Secret;
  ClusterRole: V1ClusterRole;
  Role: V1Role;
  ClusterRoleBinding: V1ClusterRoleBinding;
  RoleBinding: V1RoleBinding;
}

export const INSTALLED: Record<InstalledKind, Resource> = {
  Namespace: NAMESPACES,
  ValidatingAdmissionPolicy: admission('validatingadmissionpolicies'),
  ValidatingAdmissionPolicyBinding: admission('validatingadmissionpolicybindings'),
  ServiceAccount: { group: '', version: 'v1', resource: 'serviceaccounts' },
  Secret: SOURCES.secret,
  ClusterRole: rbac('clusterroles'),
  Role: rbac('roles'),
  ClusterRoleBinding: rbac('clusterrolebindings'),
  RoleBinding: rbac('rolebindings'),
};

/** The label on everything that Reroll installs. Nothing without it is ever changed or removed. */
export const PART_OF = { key: 'app.kubernetes.io/part-of', value: 'reroll' } as const;

export interface ObjectRef {
  kind: InstalledKind;
  metadata: { name: string; namespace?: string };
}

export interface Manifest extends ObjectRef {
  apiVersion: string;
  metadata: ObjectRef['metadata'] & { labels: Record<string, string>; annotations?: Record<string, string> };
  [field: string]: unknown;
}

export function manifest<Kind extends InstalledKind>(
  kind: Kind,
  metadata: Omit<Manifest['metadata'], 'labels'>,
  fields?: Omit<Models[Kind], keyof KubernetesObject>,
): Manifest {
  const labels = { [PART_OF.key]: PART_OF.value };
  return {
    apiVersion: apiVersionOf(INSTALLED[kind]),
    kind,
    metadata: { ...metadata, labels } satisfies V1ObjectMeta,
    ...fields,
  };
}

export const collectionPath = ({ kind, metadata }: ObjectRef): string => pathOf(INSTALLED[kind], metadata.namespace);

export const objectPath = ({ kind, metadata }: ObjectRef): string =>
  pathOf(INSTALLED[kind], metadata.namespace, metadata.name);

export const toYaml = (...documents: unknown[]): string =>
  documents.map((document) => stringify(document, { aliasDuplicateObjects: false, lineWidth: 0 })).join('---\n');
