import type { Kind } from '../model/kinds.ts';
import { LAST_RELOADED_FROM, RECORD, RESTARTED_AT, WAVE_HASH } from '../model/names.ts';
import { field, sameExcept, text } from './cel.ts';

export interface Checks {
  variables?: { name: string; expression: string }[];
  validations: { expression: string; message: string }[];
}

/** The API server maintains these itself on every write. */
const BOOKKEEPING = ['generation', 'managedFields', 'resourceVersion'];
/** It also counts a DaemonSet's templates in this annotation, before admission sees the object. */
const TEMPLATE_GENERATION = 'deprecated.daemonset.template.generation';

const now = (name: string) => `variables.${name}`;
const was = (name: string) => `variables.${name}Before`;
const unchanged = (name: string, except: string[]) => sameExcept(now(name), was(name), except);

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

function pathUnchanged({ name, templatePath }: Kind): string {
  const besides = [['metadata'], name === 'Rollout' ? ['restartAt'] : []];
  return templatePath.map((step, depth) => unchanged(level(depth), [step, ...(besides[depth] ?? [])])).join(' &&\n');
}

const IS_STAMP =
  "e.name.startsWith('STAKATER_') && (e.name.endsWith('_CONFIGMAP') || e.name.endsWith('_SECRET')) && " +
  "e.all(k, k in ['name', 'value'])";

const otherVariables = (container: string) => `${field(container, 'env', '[]')}.filter(e, !(${IS_STAMP}))`;

const CONTAINERS_UNCHANGED = [
  `${now('containers')}.map(c, c.name) == ${was('containers')}.map(c, c.name)`,
  `${now('containers')}.all(c, ${was('containers')}.all(b, b.name != c.name ||\n${sameExcept('c', 'b', ['env'])}`,
  `${otherVariables('c')} ==\n${otherVariables('b')}))`,
].join(' &&\n');

/**
 * Skips `check` if the template is unchanged, so that a custom resource with a malformed one can still get a record.
 */
const unlessSameTemplate = (check: string) => `${now('template')} == ${was('template')} ||\n${check}`;

/** Passes an update only if nothing differs but the record and the stamps. Each field is compared once. */
export function updateChecks(kinds: Kind[]): Checks {
  return {
    variables: [
      { name: 'workload', expression: 'dyn(object)' },
      { name: 'workloadBefore', expression: 'dyn(oldObject)' },
      ...pair('metadata', (side) => `${side('workload')}.metadata`),
      ...pair('annotations', (side) => field(side('metadata'), 'annotations')),
      ...pathVariables(kinds),
      ...pair('podMetadata', (side) => field(side('template'), 'metadata')),
      ...pair('podAnnotations', (side) => field(side('podMetadata'), 'annotations')),
      ...pair('podSpec', (side) => field(side('template'), 'spec')),
      ...pair('containers', (side) => field(side('podSpec'), 'containers', '[]')),
    ],
    validations: [
      {
        expression: [
          unchanged('metadata', ['annotations', ...BOOKKEEPING]),
          unchanged('annotations', [RECORD, TEMPLATE_GENERATION]),
        ].join(' &&\n'),
        message: `in a workload's metadata, Reroll may change only the annotation ${RECORD}`,
      },
      {
        expression: perKind(kinds, pathUnchanged),
        message: "in a workload's spec, Reroll may change only the pod template",
      },
      {
        expression: unlessSameTemplate(
          [
            unchanged('template', ['metadata', 'spec']),
            unchanged('podMetadata', ['annotations']),
            unchanged('podAnnotations', [LAST_RELOADED_FROM, WAVE_HASH, RESTARTED_AT]),
            unchanged('podSpec', ['containers']),
          ].join(' &&\n'),
        ),
        message: 'in a pod template, Reroll may change only its stamps',
      },
      {
        expression: unlessSameTemplate(CONTAINERS_UNCHANGED),
        message: 'in containers, Reroll may change only literal STAKATER_*_CONFIGMAP and STAKATER_*_SECRET variables',
      },
    ],
  };
}
