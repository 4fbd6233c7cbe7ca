import { isCalled, type Kind } from '../../model/kinds.ts';
import { isObjectName } from '../../model/names.ts';
import { quote } from '../../model/parsed.ts';
import { UsageError } from '../usage-error.ts';

/** Reads `kind/name`. The error also lists `otherKinds`, which the caller reads itself. */
export function parseTarget(
  text: string,
  kinds: readonly Kind[],
  otherKinds: readonly string[] = [],
): { kind: Kind; name: string } {
  const [called = '', name = '', ...rest] = text.split('/');
  if (rest.length > 0 || !isObjectName(name)) {
    throw new UsageError(`expected a workload such as deploy/web, not ${quote(text)}`);
  }
  const kind = kinds.find((one) => isCalled(one, called));
  if (kind) return { kind, name };
  const known = [...kinds.map(({ aliases }) => aliases[0]), ...otherKinds].join(', ');
  throw new UsageError(`${quote(called)} is not a kind that will do here: expected one of ${known}`);
}
