import type { Connection } from '../cluster/connection.ts';
import { MINUTE } from '../model/duration.ts';
import { cached, isFresh } from './cache.ts';
import { credentialsSchema, parseStored, type Address, type Credentials, type EksAddress } from './entry.ts';
import { StoredCredentialsError } from './errors.ts';
import { CACHE_LIFE } from './registry.ts';
import type { Store } from './store.ts';

/** Returns the current address and credentials of one cluster. */
export type Access = () => Promise<Connection>;

const bearer = (token: string | undefined): Record<string, string> =>
  token === undefined ? {} : { authorization: `Bearer ${token}` };

export function eksAccess(eks: EksAddress, { server, ca, tlsServerName, proxyUrl }: Address): Access {
  const opened = import('./eks.ts').then(({ openEks }) => openEks(eks));
  return async () => {
    const { describe, token } = await opened;
    const described = server !== undefined && ca !== undefined ? { server, ca } : await describe();
    return {
      server: server ?? described.server,
      tls: { ca: ca ?? described.ca, ...(tlsServerName && { servername: tlsServerName }) },
      proxyUrl,
      headers: async (refresh) => bearer(await token(refresh)),
    };
  };
}

async function readCredentials(store: Store, id: string): Promise<Credentials> {
  const text = await store.get(`credentials/${id}`);
  if (text === undefined) throw new StoredCredentialsError(`the registry has no parameter credentials/${id}`);
  const credentials = parseStored(credentialsSchema, text);
  if (!credentials.ok) throw new StoredCredentialsError(`registry parameter credentials/${id}: ${credentials.error}`);
  return credentials.value;
}

/** How long credentials stay cached at most, while the cluster still accepts them. */
const CREDENTIALS_LIFE = 15 * MINUTE;

/** `mayReadAgain` rate-limits the early refreshes: those not forced by a 401 or by `CREDENTIALS_LIFE`. */
export function storedAccess(
  store: Store,
  id: string,
  { server, ca, tlsServerName, proxyUrl }: Address,
  mayReadAgain: () => boolean,
): Access {
  // Requests use the credentials last read, so that a store outage in mid-pass does not fail the pass.
  let latest: Credentials;
  let readAt: number | undefined;
  const credentials = cached(CREDENTIALS_LIFE, async () => {
    readAt = Date.now();
    return (latest = await readCredentials(store, id));
  });
  return async () => {
    if (server === undefined) throw new Error(`the address of ${id} has no server`);
    const { cert, key } = await credentials(readAt !== undefined && !isFresh(readAt, CACHE_LIFE) && mayReadAgain());
    return {
      server,
      tls: { ca, cert, key, ...(tlsServerName && { servername: tlsServerName }) },
      proxyUrl,
      headers: async (refresh) => bearer((refresh ? await credentials(true) : latest).token),
    };
  };
}
