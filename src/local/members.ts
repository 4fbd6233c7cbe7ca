import { defaultsSchema, entrySchema, parseStored, type Address } from '../fleet/entry.ts';
import { parseCluster } from '../fleet/registry.ts';
import type { Store } from '../fleet/store.ts';
import { hashToken, newToken } from '../fleet/token.ts';
import { putCredentials, putDefaults, putEntry } from '../fleet/write.ts';
import { SYSTEM_NAMESPACE } from '../model/names.ts';
import type { Parsed } from '../model/parsed.ts';
import { settingsSchema, type Settings, type SettingsInput } from '../model/settings.ts';
import type { ControlPlane } from './control-plane.ts';
import type { Route } from './feed.ts';
import { openIdentity, type Identity } from './identity.ts';

export interface Joining {
  id: string;
  /** The id of the control plane. If it differs from `id`, this is a guest on that plane, and needs `namespaces`. */
  on: string;
  settings?: SettingsInput;
  /** Overrides the control plane's address, such as with a proxy in front of it. */
  address?: Address;
  auditToken?: string;
}

interface Member {
  id: string;
  on: string;
  token: string;
  identity: Identity;
  settings: Settings;
}

function valueOf<T>(parsed: Parsed<T>): T {
  if (!parsed.ok) throw new Error(parsed.error);
  return parsed.value;
}

/** The cluster ids that the stack has put in the registry, each with RBAC to match its settings. */
export function openMembers(store: Store) {
  const members = new Map<string, Member>();

  const entryOf = async (id: string) => (await store.get(`clusters/${id}`)) ?? '';

  function memberOf(id: string): Member {
    const member = members.get(id);
    if (member === undefined) throw new Error(`the local stack has no cluster ${id}`);
    return member;
  }

  const clusterOf = async (id: string) =>
    valueOf(parseCluster(store.kind, id, await entryOf(id), await store.get('defaults')));

  async function follow(member: Member): Promise<void> {
    member.settings = (await clusterOf(member.id)).settings;
    await member.identity.grant(member.id, member.settings);
  }

  /**
   * Events for a guest's namespaces go only to that guest. Those for a shared namespace go to all who share it, and
   * those for `reroll-system` to every id.
   */
  function receiversOf(on: string, namespace = ''): Member[] {
    const here = [...members.values()].filter((member) => member.on === on);
    const covers = ({ id, settings }: Member) => id !== on && settings.namespaces.includes(namespace);
    const isTaken = here.some(covers);
    return here.filter(
      (member) =>
        (member.id === on ? !isTaken : covers(member)) ||
        namespace === SYSTEM_NAMESPACE ||
        member.settings.sharedNamespaces.includes(namespace),
    );
  }

  const route: Route = (on, namespace) =>
    receiversOf(on, namespace).flatMap(({ id, token, settings }) => (settings.feed === 'watch' ? [] : [{ id, token }]));

  return {
    route,
    /** False for what the watches of a control plane's own id bring from a guest's namespace. */
    receives: (id: string, namespace: string | undefined): boolean =>
      members.get(id)?.on !== id || receiversOf(id, namespace).some((member) => member.id === id),
    clusterOf,
    planeOf: (id: string): string => memberOf(id).on,
    /** The ids with the watch feed. */
    watched: (): string[] =>
      [...members.values()].flatMap(({ id, settings }) => (settings.feed === 'watch' ? [id] : [])),
    settingsOf: (id: string): Settings => memberOf(id).settings,
    async add(plane: ControlPlane, { id, on, settings = {}, address, auditToken = newToken() }: Joining) {
      const defaults = valueOf(parseStored(defaultsSchema, (await store.get('defaults')) ?? '')).settings;
      const identity = openIdentity(plane.api, id === on ? '' : `-${id}`);
      const member = {
        id,
        on,
        token: auditToken,
        identity,
        settings: settingsSchema.parse({ ...defaults, ...settings }),
      };
      await identity.grant(member.id, member.settings);
      await putCredentials(store, id, { token: await identity.token() });
      await putEntry(store, id, {
        address: { server: plane.server, ca: plane.certificate.ca, ...address },
        settings,
        tokenHashes: [hashToken(auditToken)],
        connectedAt: new Date().toISOString(),
      });
      return {
        auditToken,
        /** Starts to route audit events to it. */
        open: (): void => void members.set(id, member),
      };
    },
    async remove(id: string): Promise<void> {
      const member = memberOf(id);
      members.delete(id);
      await store.delete(`clusters/${id}`);
      await store.delete(`credentials/${id}`);
      await member.identity.revoke();
    },
    async configure(id: string, settings: SettingsInput, address?: Address): Promise<void> {
      const member = memberOf(id);
      const entry = valueOf(parseStored(entrySchema, await entryOf(id)));
      await putEntry(store, id, { ...entry, settings, address: { ...entry.address, ...address } });
      await follow(member);
    },
    async setDefaults(settings: SettingsInput): Promise<void> {
      await putDefaults(store, settings);
      for (const member of members.values()) await follow(member);
    },
  };
}
