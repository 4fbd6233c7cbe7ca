import { hash } from 'node:crypto';

export type JsonObject = Readonly<Record<string, unknown>>;

/** A model of `@kubernetes/client-node` as it is sent. Its times are `Date`s, whose own JSON is not Kubernetes' form. */
export type Serialized<T> = T extends Date ? string : T extends object ? { [K in keyof T]: Serialized<T[K]> } : T;

export const isJsonObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const valueAt = (value: unknown, path: readonly string[]): unknown =>
  path.reduce((inner, key) => (isJsonObject(inner) ? inner[key] : undefined), value);

/** One text for equal values: keys are sorted, and what an API server may drop (null, empty) is left out. */
export function canonicalJson(value: unknown): string {
  if (Array.isArray(value)) return value.length === 0 ? '' : `[${value.map(canonicalJson).join(',')}]`;
  if (!isJsonObject(value)) return value == null ? '' : JSON.stringify(value);
  let members = '';
  for (const key of Object.keys(value).sort()) {
    const member = canonicalJson(value[key]);
    if (member !== '') members += `${JSON.stringify(key)}:${member},`;
  }
  return members === '' ? '' : `{${members}}`;
}

/** For what is not secret. */
export const digest = (text: string): string => hash('sha256', text, 'base64url').slice(0, 16);

export interface PatchOperation {
  op: 'add' | 'replace' | 'test';
  path: string;
  value: unknown;
}

export const pointerTo = (...path: readonly (string | number)[]): string =>
  path.map((step) => `/${String(step).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
