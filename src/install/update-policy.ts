import type { Kind } from '../model/kinds.ts';
import { RECORD } from '../model/names.ts';
import { RESERVED_KEY } from '../model/settings.ts';
import { changedKeys, field, isOneOf, text, texts, type Checks, type Variable } from './cel.ts';
import { isStampAnnotation, isTime, keepsOtherVariables, otherVariables, stampNames } from './stamp-forms.ts';
import { denial } from './update-message.ts';

/** The API server maintains these itself on every write. */
const BOOKKEEPING = ['generation', 'managedFields', 'resourceVersion'];
/** It also counts a DaemonSet's templates in this annotation, before admission sees the object. */
const TEMPLATE_GENERATION = 'deprecated.daemonset.template.generation';

const now = (name: string) => `variables.${name}`;
const was = (name: string) => `variables.${name}Before`;

/** A pair of CEL variables, for `object` and `oldObject`. Each is evaluated at most once. */
const pair = (name: string, expression: (side: (name: string) => string) => string) => [
  { name, expression: expression(now) },
  { name: `${name}Before`, expression: expression(was) },
];

const isKind = ({ group, resource }: Kind) =>
  `request.resource.group == ${text(group)} && request.resource.resource == ${text(resource)}`;

/** One expression for all kinds. It tests the kind only for those whose expression differs from the first kind's. */
function perKind(kinds: Kind[], expression: (kind: Kind) => string): string {
  const [usual = 'false', ...others] = new Set(kinds.map(expression));
  const branches = others.map((other) => {
    const condition = kinds.filter((kind) => expression(kind) === other).map(isKind);
    return `${condition.join(' || ')} ? (${other}) :\n`;
  });
  return `${branches.join('')}${usual}`;
}

/** The names of the variables that hold each map from `spec` down to the pod template. */
const level = (depth: number) => (depth === 0 ? 'workload' : `level${depth}`);

function pathVariables(kinds: Kind[]) {
  const deepest = Math.max(...kinds.map(({ templatePath }) => templatePath.length));
  return Array.from({ length: deepest }, (_, depth) =>
    pair(level(depth + 1), (side) =>
      perKind(kinds, ({ templatePath }) => {
        const step = templatePath[depth];
        return step === undefined ? side(level(depth)) : field(side(level(depth)), step);
      }),
    ),
  )
    .flat()
    .concat(pair('template', (side) => side(level(deepest))));
}

const concat = (...lists: string[]) => lists.join(' +\n');

/** A CEL string: `rest` as a path from the pod template. */
const inTemplate = (rest: string) => `${now('templatePath')} + ${text(`.${rest}`)}`;

/** The paths of the fields that differ in a pair of variables. `prefix` is a CEL string. */
const fieldsOf = (name: string, prefix: string, free?: string) =>
  `${changedKeys(now(name), was(name), free)}.map(k, ${prefix} + k)`;

/** The same for labels or annotations, whose keys are written in brackets. */
const keysOf = (name: string, prefix: string, free: string[]) =>
  `${changedKeys(now(name), was(name), free.join(' ||\n'))}.map(k, ${prefix} + k + ']')`;

/** Skips the template if it is unchanged, so that a custom resource with a malformed one can still get a record. */
const unlessSameTemplate = (paths: string) => `${now('template')} == ${was('template')} ? [] :\n${paths}`;

/** The labels and annotations that changed, but for the record, the stamps and those that the settings allow. */
function keyVariables(prefixes: readonly string[]): Variable[] {
  const isReserved = `k.matches(${text(RESERVED_KEY.source)})`;
  const allowed = `${now('allowMutatedKeys')}.exists(p, k.startsWith(p)) && !${isReserved}`;
  return [
    { name: 'allowMutatedKeys', expression: texts(prefixes) },
    {
      name: 'workloadKeys',
      expression: concat(
        keysOf('labels', text('metadata.labels['), [allowed]),
        keysOf('annotations', text('metadata.annotations['), [isOneOf([RECORD, TEMPLATE_GENERATION]), allowed]),
      ),
    },
    {
      name: 'podKeys',
      expression: unlessSameTemplate(
        concat(
          keysOf('podLabels', inTemplate('metadata.labels['), [allowed]),
          keysOf('podAnnotations', inTemplate('metadata.annotations['), [
            isStampAnnotation(now('podAnnotations')),
            allowed,
          ]),
        ),
      ),
    },
    { name: 'allKeys', expression: `${now('workloadKeys')} + ${now('podKeys')}` },
    { name: 'reservedKeys', expression: `${now('allKeys')}.filter(k, ${isReserved})` },
    { name: 'keys', expression: `${now('allKeys')}.filter(k, !${isReserved})` },
  ];
}

/** What changed beside each step from the workload down to its pod template. */
function besidePath({ name, templatePath }: Kind): string {
  const restartAt = `k == 'restartAt' && (!(k in ${now(level(1))}) || ${isTime(`${now(level(1))}[k]`)})`;
  const paths = templatePath.map((step, depth) => {
    const free = isOneOf(depth === 0 ? [step, 'metadata'] : [step]);
    const prefix = text([...templatePath.slice(0, depth), ''].join('.'));
    return fieldsOf(level(depth), prefix, name === 'Rollout' && depth === 1 ? `${free} || ${restartAt}` : free);
  });
  return concat(...paths);
}

/** Only containers that changed are compared field by field, which keeps a large workload within the cost limit. */
function containerVariables(): Variable[] {
  const [after, before] = ['c.after', 'c.before'];
  const security = (container: string) => field(container, 'securityContext');
  const changed = concat(
    changedKeys(after, before, isOneOf(['env', 'securityContext'])),
    `${changedKeys(security(after), security(before))}.map(k, 'securityContext.' + k)`,
    `(${keepsOtherVariables('c.others', 'c.othersBefore', 'c.stamps')} ? [] : ['env'])`,
  );
  const path = `${inTemplate('spec.containers[')} + ${after}.name + '].' + k`;
  const compared = {
    after: 'p[0]',
    before: 'p[1]',
    stamps: stampNames('p[0]'),
    others: otherVariables('p[0]'),
    othersBefore: otherVariables('p[1]'),
  };
  const members = Object.entries(compared).map(([key, value]) => `${text(key)}: dyn(${value})`);
  return [
    {
      name: 'changedContainers',
      expression: [
        `${now('containers')}.map(c, [c, ${was('containers')}.filter(b, b.name == c.name)[0]])`,
        `.map(p, p[0] != p[1], {${members.join(',\n')}})`,
      ].join('\n'),
    },
    {
      name: 'containerFields',
      expression: unlessSameTemplate(
        [
          `${now('containers')}.map(c, c.name) != ${was('containers')}.map(c, c.name) ? [${inTemplate('spec.containers')}] :`,
          // Joining and splitting flattens the lists, which Kubernetes 1.30 has no function for.
          `${now('changedContainers')}.map(c, (${changed})\n.map(k, string(${path})).join(' '))`,
          ".join(' ').split(' ').filter(path, path != '')",
        ].join('\n'),
      ),
    },
  ];
}

/** Everything else that changed. A `securityContext` is named to its field, as webhooks often fill those in. */
const fieldVariables = (kinds: Kind[]): Variable[] => [
  {
    name: 'workloadFields',
    expression: concat(
      fieldsOf('metadata', text('metadata.'), isOneOf(['labels', 'annotations', ...BOOKKEEPING])),
      `(${perKind(kinds, besidePath)})`,
    ),
  },
  {
    name: 'podFields',
    expression: unlessSameTemplate(
      concat(
        fieldsOf('template', inTemplate(''), isOneOf(['metadata', 'spec'])),
        fieldsOf('podMetadata', inTemplate('metadata.'), isOneOf(['labels', 'annotations'])),
        fieldsOf('podSpec', inTemplate('spec.'), isOneOf(['containers', 'securityContext'])),
        fieldsOf('podSecurity', inTemplate('spec.securityContext.')),
      ),
    ),
  },
  ...containerVariables(),
  {
    name: 'fields',
    expression: ['workloadFields', 'podFields', 'containerFields', 'reservedKeys'].map(now).join(' + '),
  },
];

/**
 * Lists the paths that an update changes, leaving out the record, well-formed stamps and the keys with one of
 * `allowedPrefixes`. The update passes if none is left, and otherwise the denial names them.
 */
export function updateChecks(kinds: Kind[], allowedPrefixes: readonly string[]): Checks {
  const { variables, ...messages } = denial('keys', 'fields');
  return {
    variables: [
      { name: 'workload', expression: 'dyn(object)' },
      { name: 'workloadBefore', expression: 'dyn(oldObject)' },
      ...pair('metadata', (side) => `${side('workload')}.metadata`),
      ...pair('labels', (side) => field(side('metadata'), 'labels')),
      ...pair('annotations', (side) => field(side('metadata'), 'annotations')),
      ...pathVariables(kinds),
      { name: 'templatePath', expression: perKind(kinds, ({ templatePath }) => text(templatePath.join('.'))) },
      ...pair('podMetadata', (side) => field(side('template'), 'metadata')),
      ...pair('podLabels', (side) => field(side('podMetadata'), 'labels')),
      ...pair('podAnnotations', (side) => field(side('podMetadata'), 'annotations')),
      ...pair('podSpec', (side) => field(side('template'), 'spec')),
      ...pair('podSecurity', (side) => field(side('podSpec'), 'securityContext')),
      ...pair('containers', (side) => field(side('podSpec'), 'containers', '[]')),
      ...keyVariables(allowedPrefixes),
      ...fieldVariables(kinds),
      ...variables,
    ],
    validations: [{ expression: `size(${now('keys')}) + size(${now('fields')}) == 0`, ...messages }],
  };
}
