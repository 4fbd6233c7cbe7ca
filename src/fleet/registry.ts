import { SECOND } from '../model/duration.ts';
import { isNamespaceName as isClusterId } from '../model/names.ts';
import { fail, ok, parseWith, type Parsed } from '../model/parsed.ts';
import { settingsSchema, type Settings } from '../model/settings.ts';
import { allowance, cached, isFresh } from './cache.ts';
import { defaultsSchema, entrySchema, exposedSecret, NO_DEFAULTS, parseStored, type Address } from './entry.ts';
import type { Store } from './store.ts';

export interface Cluster {
  id: string;
  address: Address;
  /** The cluster's own settings, merged over the fleet's defaults. */
  settings: Settings;
  tokenHashes: readonly string[];
  connectedAt?: number;
}

export interface Registry {
  /** Undefined for an unknown cluster, and not ok for a broken entry. Throws if the store cannot be reached. */
  get: (id: string) => Promise<Parsed<Cluster> | undefined>;
  ids: () => Promise<string[]>;
}

/** Half of the 10 s within which `hold` is in force. */
export const CACHE_LIFE = 5 * SECOND;
/** A notice that is delayed by this long finds every instance of reconcile aware of a registry change. */
export const PROPAGATION_DELAY = CACHE_LIFE + SECOND;
/** How many single reads of each kind are allowed per `CACHE_LIFE`. SSM allows a whole account 40 calls a second. */
export const LOOKUP_LIMIT = 5;
/** How many parameters SSM lists in one call. */
const PAGE = 10;

/** A cluster from the text of its entry and of the defaults. */
export function parseCluster(
  kind: Store['kind'],
  id: string,
  entryText: string,
  defaultsText = NO_DEFAULTS,
): Parsed<Cluster> {
  const entry = parseStored(entrySchema, entryText);
  if (!entry.ok) return fail(`registry parameter clusters/${id}: ${entry.error}`);
  // Going on without the defaults could lift a hold or a window.
  const defaults = parseStored(defaultsSchema, defaultsText);
  if (!defaults.ok) return fail(`registry parameter defaults: ${defaults.error}`);

  const { address, tokenHashes, connectedAt } = entry.value;
  const fleet = defaults.value.settings;
  const settings = parseWith(settingsSchema, { ...fleet, ...entry.value.settings, ...(fleet.hold && { hold: true }) });
  if (!settings.ok) return fail(`settings of ${id}: ${settings.error}`);
  const exposed = kind === 'ssm' && exposedSecret(settings.value);
  if (exposed) return fail(`settings of ${id}: ${exposed}`);
  const cluster = { id, address, tokenHashes, settings: settings.value };
  return ok(connectedAt === undefined ? cluster : { ...cluster, connectedAt: Date.parse(connectedAt) });
}

/** Bounds the calls to the store whatever ids are requested, since anyone can send ingest a request with any id. */
function openEntries(store: Store) {
  const last = { listedAt: -Infinity, pages: 0 };
  const listing = cached(CACHE_LIFE, async () => {
    const listedAt = Date.now();
    const all = await store.list('clusters');
    Object.assign(last, { listedAt, pages: Math.ceil(all.size / PAGE) });
    return all;
  });
  // Separate limits for unknown and known ids, so that a busy fleet does not delay finding a new cluster.
  const mayReadUnknown = allowance(CACHE_LIFE, () => LOOKUP_LIMIT);
  const mayReadKnown = allowance(CACHE_LIFE, () => Math.max(LOOKUP_LIMIT, last.pages));
  /** Only clusters that exist, or are being looked up. */
  const known = new Map<string, { since: number; text: Promise<string | undefined> }>();

  async function read(id: string): Promise<string | undefined> {
    // A sweep lists the clusters and then asks for each, which would be more than SSM allows in a second.
    const listed = isFresh(last.listedAt, CACHE_LIFE) ? (await listing()).get(id) : undefined;
    if (listed !== undefined) return listed;
    const own = known.get(id);
    if (own && isFresh(own.since, CACHE_LIFE)) return own.text;
    if (!(own ? mayReadKnown() : mayReadUnknown())) return (await listing()).get(id);

    const lookup = { since: Date.now(), text: store.get(`clusters/${id}`) };
    known.set(id, lookup);
    const text = await lookup.text.catch((error: unknown) => {
      known.delete(id);
      throw error;
    });
    if (text === undefined) known.delete(id);
    return text;
  }

  return { read, listing };
}

export function openRegistry(store: Store): Registry {
  const entries = openEntries(store);
  const defaults = cached(CACHE_LIFE, () => store.get('defaults'));
  const parsed = new Map<string, { entry: string; fleet: string | undefined; cluster: Parsed<Cluster> }>();

  return {
    async get(id) {
      if (!isClusterId(id)) return undefined;
      const [entry, fleet] = await Promise.all([entries.read(id), defaults()]);
      const last = parsed.get(id);
      if (entry === undefined) parsed.delete(id);
      else if (last?.entry !== entry || last.fleet !== fleet) {
        parsed.set(id, { entry, fleet, cluster: parseCluster(store.kind, id, entry, fleet) });
      }
      return parsed.get(id)?.cluster;
    },
    ids: async () => [...(await entries.listing()).keys()].filter(isClusterId).sort(),
  };
}
