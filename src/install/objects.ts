import { SYSTEM_NAMESPACE } from '../model/names.ts';
import type { Settings } from '../model/settings.ts';
import { admissionPolicies } from './admission.ts';
import { manifest, type Manifest, type ObjectRef } from './manifest.ts';
import { rbac } from './rbac.ts';
import type { Subject } from './subject.ts';

/** The annotation that says under which id the cluster is connected. */
export const CLUSTER_ID = 'reroll/cluster-id';

const NAMES = /^reroll(-(system|updates|unconfined|creates|token|state|shared))?$/;

/** Whether Reroll installs an object of that name under any settings. Users may put our label on their own objects. */
export const isInstalledName = ({ metadata }: ObjectRef): boolean => NAMES.test(metadata.name);

/** Everything that a cluster needs, in creation order: admission policies come before the RBAC that they restrict. */
export function clusterObjects(settings: Settings, subject: Subject): Manifest[] {
  const account = { name: subject.name, namespace: SYSTEM_NAMESPACE };
  return [
    manifest('Namespace', { name: SYSTEM_NAMESPACE }),
    ...admissionPolicies(settings, subject),
    ...(subject.kind === 'ServiceAccount' ? [manifest('ServiceAccount', account)] : []),
    ...rbac(settings, subject),
  ];
}

/** An empty Secret that Kubernetes fills with a token of the service account, valid until the Secret is deleted. */
export function tokenSecret({ name }: Subject): Manifest {
  const annotations = { 'kubernetes.io/service-account.name': name };
  return manifest(
    'Secret',
    { name: `${name}-token`, namespace: SYSTEM_NAMESPACE, annotations },
    { type: 'kubernetes.io/service-account-token' },
  );
}

/** Lets `connect` and `disconnect` refuse the cluster under any other id. */
export const withClusterId = (id: string, object: Manifest): Manifest => ({
  ...object,
  metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, [CLUSTER_ID]: id } },
});

/** What `connect` creates or exports. */
export function connectionObjects(id: string, settings: Settings, subject: Subject): Manifest[] {
  const token = subject.kind === 'ServiceAccount' ? [tokenSecret(subject)] : [];
  return [...clusterObjects(settings, subject), ...token].map((object) => withClusterId(id, object));
}
