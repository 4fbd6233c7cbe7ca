/** Builders of CEL for untyped objects. They use nothing newer than Kubernetes 1.30 offers. */
import type { V1Validation, V1Variable } from '@kubernetes/client-node';

export type Variable = V1Variable;

/** The CEL of one admission policy. */
export interface Checks {
  variables?: Variable[];
  validations: Omit<V1Validation, 'reason'>[];
}

export const text = (value: string): string => `'${value.replace(/['\\]/g, '\\$&')}'`;

export const texts = (values: readonly string[]): string => `[${values.map(text).join(', ')}]`;

/** A field, or `empty` where it is absent or null: a custom resource may keep the null of an empty YAML key. */
export function field(of: string, name: string, empty: '{}' | '[]' = '{}'): string {
  const value = `${of}[${text(name)}]`;
  return `(${text(name)} in ${of} && ${value} != null ? ${value} : dyn(${empty}))`;
}

/** Whether a value is a string of this form. The length is tested first, as a match is charged by it. */
export const matches = (value: string, { source }: RegExp, longest: number): string =>
  `(type(${value}) == string && size(${value}) <= ${longest} && ${value}.matches(${text(source)}))`;

export const isOneOf = (keys: readonly string[]): string => `k in ${texts(keys)}`;

/**
 * The keys `k` in which two maps differ, but for those that are `free`. It names no other key, so it also guards fields
 * that Kubernetes adds later.
 */
export function changedKeys(after: string, before: string, free?: string): string {
  const changed = `${after}.filter(k, !(k in ${before} && ${after}[k] == ${before}[k]))`;
  const removed = `${before}.filter(k, !(k in ${after}))`;
  return `(${changed} +\n${removed})${free === undefined ? '' : `\n.filter(k, !(${free}))`}`;
}
