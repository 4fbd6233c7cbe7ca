import { timestamp } from '../clock.ts';

/** A ConfigMap or Secret under one name, through all its deletions. */
export class Source {
  /** Undefined while it does not exist. */
  data;
  /** Every write, with the data before and after it. */
  writes = [];
  #createdAt;
  #managers = new Map();
  #json;

  constructor(namespace, kind, name) {
    Object.assign(this, { namespace, kind, name, id: `${kind}/${name}`, world: namespace.world });
  }

  /** The manager takes the field from the others, and its time moves. */
  #own(manager, fields) {
    this.#disown(fields);
    const owned = this.#managers.get(manager)?.fields ?? [];
    this.#managers.set(manager, { at: this.world.clock.now, fields: [...owned, ...fields] });
  }

  /** No time moves, and a manager that has nothing left goes, with its time. */
  #disown(fields) {
    for (const [manager, entry] of this.#managers) {
      entry.fields = entry.fields.filter((field) => !fields.includes(field));
      if (entry.fields.length === 0) this.#managers.delete(manager);
    }
  }

  #write(verb, data, deliveries, by = 'helm', isNoOp = false) {
    const write = { at: this.world.clock.now, verb, by, isNoOp, before: this.data, after: data };
    this.data = data;
    if (!isNoOp) this.#json = undefined;
    this.writes.push(write);
    this.world.feed.source(this, write, deliveries);
    for (const workload of this.namespace.workloads.values()) workload.pods.startBlocked();
  }

  create(data, { by = 'helm', notice } = {}) {
    if (this.data) return;
    this.#createdAt = this.world.clock.now;
    this.#managers.clear();
    this.#own(by, ['.', ...Object.keys(data)]);
    this.#write('create', data, notice, by);
  }

  delete({ notice } = {}) {
    if (this.data) this.#write('delete', undefined, notice);
  }

  /** Equal bytes change nothing on the object, but are audited all the same. */
  set(key, value, { by = 'helm', notice } = {}) {
    if (!this.data) return;
    if (this.data[key] !== value) this.#own(by, Object.keys(this.data).length === 0 ? ['.', key] : [key]);
    this.#write('patch', { ...this.data, [key]: value }, notice, by, this.data[key] === value);
  }

  remove(key, { notice } = {}) {
    if (this.data?.[key] === undefined) return;
    const { [key]: _removed, ...rest } = this.data;
    this.#disown(Object.keys(rest).length === 0 ? ['.', key] : [key]);
    this.#write('patch', rest, notice);
  }

  label({ by = 'helm', notice } = {}) {
    if (!this.data) return;
    this.#own(by, ['label']);
    this.#write('patch', this.data, notice, by);
  }

  /** Each value that it has had from one time to another. */
  valuesBetween(from, to = Infinity) {
    const first = this.writes.findLast(({ at }) => at < from)?.after;
    return [first, ...this.writes.filter(({ at }) => at >= from && at <= to).map(({ after }) => after)];
  }

  managedFields() {
    return [...this.#managers].map(([manager, { at, fields }]) => ({
      manager,
      time: timestamp(at),
      fieldsV1: fields.some((field) => field !== 'label') ? { 'f:data': {} } : { 'f:metadata': {} },
    }));
  }

  toJSON() {
    const encode = (value) => (this.kind === 'secret' ? Buffer.from(value).toString('base64') : value);
    return (this.#json ??= {
      metadata: {
        ...this.world.identity(this.name, this.#createdAt),
        managedFields: this.managedFields(),
      },
      data: Object.fromEntries(Object.entries(this.data).map(([key, value]) => [key, encode(value)])),
    });
  }
}
