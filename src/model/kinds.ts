import type { KIND_NAMES, Settings } from './settings.ts';

export interface Resource {
  /** Empty for the core group. */
  group: string;
  version: string;
  resource: string;
}

export const SOURCE_KINDS = ['configmap', 'secret'] as const;
export type SourceKind = (typeof SOURCE_KINDS)[number];

const core = (resource: string): Resource => ({ group: '', version: 'v1', resource });
const apps = (resource: string): Resource => ({ group: 'apps', version: 'v1', resource });

export const SOURCES: Record<SourceKind, Resource> = { configmap: core('configmaps'), secret: core('secrets') };
export const NAMESPACES = core('namespaces');
export const PODS = core('pods');
export const REPLICA_SETS = apps('replicasets');
const CONTROLLER_REVISIONS = apps('controllerrevisions');
export const EVENTS = core('events');
export const LEASES: Resource = { group: 'coordination.k8s.io', version: 'v1', resource: 'leases' };

export interface Kind extends Resource {
  name: (typeof KIND_NAMES)[number] | 'Custom';
  /** What kubectl takes before the slash, besides the resource. The first is the one we print. */
  aliases: readonly [string, ...string[]];
  templatePath: readonly string[];
  /** Where Kubernetes keeps the earlier templates, each with a copy of the workload's annotations. */
  revisions?: Resource;
  /** The pod label that tells which template a pod came from. */
  revisionLabel?: string;
  /** A change runs a new Job instead of rolling pods. */
  runsJobs?: true;
}

const templatePath = ['spec', 'template'];

export const KINDS: Record<(typeof KIND_NAMES)[number], Kind> = {
  Deployment: {
    name: 'Deployment',
    ...apps('deployments'),
    aliases: ['deployment', 'deploy'],
    templatePath,
    revisions: REPLICA_SETS,
    revisionLabel: 'pod-template-hash',
  },
  StatefulSet: {
    name: 'StatefulSet',
    ...apps('statefulsets'),
    aliases: ['statefulset', 'sts'],
    templatePath,
    revisions: CONTROLLER_REVISIONS,
    revisionLabel: 'controller-revision-hash',
  },
  DaemonSet: {
    name: 'DaemonSet',
    ...apps('daemonsets'),
    aliases: ['daemonset', 'ds'],
    templatePath,
    revisions: CONTROLLER_REVISIONS,
    revisionLabel: 'controller-revision-hash',
  },
  CronJob: {
    name: 'CronJob',
    group: 'batch',
    version: 'v1',
    resource: 'cronjobs',
    aliases: ['cronjob', 'cj'],
    templatePath: ['spec', 'jobTemplate', 'spec', 'template'],
    runsJobs: true,
  },
  Job: { name: 'Job', group: 'batch', version: 'v1', resource: 'jobs', aliases: ['job'], templatePath, runsJobs: true },
  Rollout: {
    name: 'Rollout',
    group: 'argoproj.io',
    version: 'v1alpha1',
    resource: 'rollouts',
    aliases: ['rollout', 'ro'],
    templatePath,
    revisions: REPLICA_SETS,
    revisionLabel: 'rollouts-pod-template-hash',
  },
  DeploymentConfig: {
    name: 'DeploymentConfig',
    group: 'apps.openshift.io',
    version: 'v1',
    resource: 'deploymentconfigs',
    aliases: ['deploymentconfig', 'dc'],
    templatePath,
    revisionLabel: 'deployment',
  },
};

/** A resource as kubectl and notices name it: `configmaps`, `deployments.apps`. */
export const resourceName = ({ group, resource }: Pick<Resource, 'group' | 'resource'>): string =>
  group === '' ? resource : `${resource}.${group}`;

export const apiVersionOf = ({ group, version }: Resource): string => (group === '' ? version : `${group}/${version}`);

/** The kinds that the settings turn on, each once. */
export function kindsOf(settings: Pick<Settings, 'kinds' | 'customKinds'>): Kind[] {
  const custom = settings.customKinds.map((row): Kind => ({
    ...row,
    name: 'Custom',
    aliases: [resourceName(row)],
    templatePath: row.templatePath.split('.'),
  }));
  const all = [...custom, ...settings.kinds.map((name) => KINDS[name])];
  return [...new Map(all.map((kind) => [resourceName(kind), kind])).values()];
}

/** A Rollout may take its template from a Deployment, so those are read and patched even where they are not turned on. */
export const withReferencedDeployments = (kinds: Kind[]): Kind[] =>
  kinds.includes(KINDS.Rollout) && !kinds.includes(KINDS.Deployment) ? [...kinds, KINDS.Deployment] : kinds;

/** A watch needs the right to list, so under `secrets: get` only sweeps find a Secret's changes. */
export const watchedSources = ({ secrets }: Pick<Settings, 'secrets'>): Resource[] =>
  secrets === 'list' ? [SOURCES.configmap, SOURCES.secret] : [SOURCES.configmap];

export function isCalled(kind: Kind, name: string): boolean {
  return [...kind.aliases, kind.resource, resourceName(kind), `${kind.aliases[0]}.${kind.group}`].includes(
    name.toLowerCase(),
  );
}
