import type { RbacV1Subject } from '@kubernetes/client-node';
import { SYSTEM_NAMESPACE } from '../model/names.ts';
import type { Settings } from '../model/settings.ts';
import { INSTALLED, manifest, type Manifest } from './manifest.ts';
import { grantsFor, type Grant } from './permissions.ts';
import type { Subject } from './subject.ts';

function grant(subject: Subject, { name, namespace, rules }: Grant): Manifest[] {
  const apiGroup = INSTALLED.Role.group;
  const kind = namespace === undefined ? 'ClusterRole' : 'Role';
  const metadata = { name, ...(namespace !== undefined && { namespace }) };
  const subjects: RbacV1Subject[] = [
    { ...subject, ...(subject.kind === 'Group' ? { apiGroup } : { namespace: SYSTEM_NAMESPACE }) },
  ];
  return [
    manifest(kind, metadata, { rules }),
    manifest(`${kind}Binding`, metadata, { roleRef: { apiGroup, kind, name }, subjects }),
  ];
}

export const rbac = (settings: Settings, subject: Subject): Manifest[] =>
  grantsFor(settings).flatMap((one) => grant(subject, one));
