// Rebuilds what release 2cc6211 left behind, for this checkout to serve. See test/fixtures/README.md.
import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { REGION } from '../../src/local/queue.ts';
import { allFinished, until } from '../../src/local/until.ts';
import { SECOND } from '../../src/model/duration.ts';
import CLUSTER from '../fixtures/formats/release-2cc6211/cluster.json' with { type: 'json' };
import NAMESPACES from '../fixtures/formats/release-2cc6211/namespaces.json' with { type: 'json' };
import { administer } from './admin.ts';
import { FEED } from './e2e.ts';
import { createNamespaces } from './namespace.ts';
import { nextSecond } from './scenes.ts';
import { startOwnStack } from './stack.ts';

// Spelled out, as these must stay what the release used.
const RECORD = 'reroll/record';
const AS_REROLL = { fieldManager: 'reroll' };

const API_VERSIONS = { ConfigMap: 'v1', Secret: 'v1', Pod: 'v1', CronJob: 'batch/v1' };

/** Takes `Kind/name`. */
export function ref(id) {
  const [kind, name] = id.split('/');
  return { apiVersion: API_VERSIONS[kind] ?? 'apps/v1', kind, metadata: { name } };
}

function write(ns, { create, patch, stamp, remove, body }) {
  if (create) return ns.create(create);
  if (remove) return ns.remove(ref(remove));
  return stamp ? ns.patch(ref(stamp), body, AS_REROLL) : ns.patch(ref(patch), body);
}

const uidOf = ({ metadata }) => metadata.uid;
const timesOf = (list, timeOf) => list.map((one) => Date.parse(timeOf(one))).sort((a, b) => a - b);

function podChanges(before, after) {
  const existed = new Set(before.map(uidOf));
  const ran = new Set(before.filter(({ status }) => status.startTime).map(uidOf));
  const created = after.filter((pod) => !existed.has(uidOf(pod)));
  const started = after.filter((pod) => pod.status.startTime && !ran.has(uidOf(pod)));
  return {
    count: after.length,
    created: timesOf(created, ({ metadata }) => metadata.creationTimestamp),
    started: timesOf(started, ({ status }) => status.startTime),
  };
}

/** Repeats a write, and waits for the same pods to come of it. Gives pairs of a captured time and its new one. */
async function repeat(ns, step) {
  const before = await ns.list('v1', 'Pod');
  const written = await write(ns, step);
  const shape = ({ count, created, started }) => `${count} pods, ${created.length} new, ${started.length} started`;
  const pods = await until(
    `${shape(step.pods)} in ${ns.name}`,
    async () => {
      const changes = podChanges(before, await ns.list('v1', 'Pod'));
      return shape(changes) === shape(step.pods) && changes;
    },
    { interval: 250 },
  );
  const pairs = ['created', 'started'].flatMap((key) => step.pods[key].map((time, at) => [time, pods[key][at]]));
  if (step.at) pairs.push([step.at, timesOf(written.metadata.managedFields, ({ time }) => time).at(-1)]);
  // Kubernetes keeps whole seconds, and a time from between two writes needs one of its own.
  await nextSecond();
  await nextSecond();
  return pairs;
}

/** Maps a captured time to a new one. Each paired second maps to its partner, and the gaps stretch to fit. */
function clockOf(pairs) {
  const points = [];
  for (const [old, fresh] of pairs.toSorted((a, b) => a[0] - b[0])) {
    const last = points.at(-1);
    if (!last || (old > last[0] && fresh > last[1])) points.push([old, fresh], [old + 999, fresh + 999]);
  }
  return (time) => {
    const from = points.findLast(([old]) => old <= time) ?? points[0];
    const to = points.find(([old]) => old > time) ?? from;
    const stretch = from === to ? 1 : (to[1] - from[1]) / (to[0] - from[0]);
    return from[1] + Math.floor((time - from[0]) * stretch);
  };
}

/** As JSON, with its times moved. Nothing else in these formats is a number of 13 digits or a whole ISO date. */
const rebased = (object, clock) =>
  JSON.stringify(object, (_, value) => {
    if (typeof value === 'number' && value >= 1e12) return clock(value);
    const isDate = typeof value === 'string' && /^\d{4}-\d\d-\d\dT[\d:.]+Z$/.test(value);
    return isDate ? new Date(clock(Date.parse(value))).toISOString() : value;
  });

/** The release had no watch feed, so its defaults can only get that setting afterwards. */
const DEFAULTS = structuredClone(CLUSTER.registry.defaults);
if (FEED === 'watch') DEFAULTS.settings.feed = FEED;

/** The address and the tokens can only be this stack's. Without a clock, so is `connectedAt`. */
async function restoreEntry(store, id, clock) {
  const { address, tokenHashes, connectedAt } = JSON.parse(await store.get(`clusters/${id}`));
  const { token } = JSON.parse(await store.get(`credentials/${id}`));
  const entry = { ...CLUSTER.registry[`clusters/${id}`], address, tokenHashes };
  await store.put(`clusters/${id}`, clock ? rebased(entry, clock) : JSON.stringify({ ...entry, connectedAt }));
  await store.put(`credentials/${id}`, JSON.stringify({ ...CLUSTER.registry[`credentials/${id}`], token }));
}

async function restoreCluster(stack) {
  const system = administer(stack.planes.local, 'reroll-system');
  await system.apply(CLUSTER.key);
  const shift = Date.now() - Date.parse(CLUSTER.heartbeat.data.sweptAt);
  await system.create(JSON.parse(rebased(CLUSTER.heartbeat, (time) => time + shift)));
  system.api.close();
  await stack.store.put('defaults', JSON.stringify(DEFAULTS));
  await restoreEntry(stack.store, 'local');
}

async function rebuild(stack, name) {
  const [ns] = await createNamespaces(stack, { name, settings: CLUSTER.registry[`clusters/${name}`]?.settings });
  if (FEED === 'watch' && ns.cluster === name) await stack.watch.drop({ cluster: name });
  const pairs = [];
  for (const step of NAMESPACES[name].steps) pairs.push(...(await repeat(ns, step)));
  return { ns, pairs };
}

/** What the release wrote last: its records, its slot and its registry entry. */
async function restore({ ns, pairs }, now) {
  const { capturedAt, records, slot, notices = [], deadLetters = [] } = NAMESPACES[ns.name];
  const clock = clockOf([...pairs, [capturedAt, now]]);
  const restored = {};
  for (const [id, captured] of Object.entries(records)) {
    const uid = uidOf(await ns.get(ref(id)));
    const text = rebased({ ...captured, uid }, clock);
    await ns.patch(ref(id), { metadata: { annotations: { [RECORD]: text } } }, AS_REROLL);
    restored[id] = { text, reason: captured.reason, restarts: await restartsOf(ns, id) };
    if (!slot?.spec.holderIdentity.endsWith(captured.uid)) continue;
    const holderIdentity = slot.spec.holderIdentity.replace(captured.uid, uid);
    const acquireTime = new Date(clock(Date.parse(slot.spec.acquireTime))).toISOString().replace('Z', '000Z');
    await ns.create({ ...slot, spec: { holderIdentity, acquireTime } });
  }
  if (ns.cluster === ns.name) await restoreEntry(ns.stack.store, ns.name, clock);
  return {
    ...ns,
    restored,
    notices: notices.map((notice) => rebased(notice, clock)),
    oldDeadLetters: deadLetters.map((notice) => rebased(notice, clock)),
  };
}

async function restoreMessages(stack, spaces) {
  const { endpoint, deadLetterUrl } = stack.file.queue;
  const sqs = new SQSClient({ endpoint, region: REGION });
  for (const MessageBody of spaces.flatMap(({ oldDeadLetters }) => oldDeadLetters))
    await sqs.send(new SendMessageCommand({ QueueUrl: deadLetterUrl, MessageBody }));
  sqs.destroy();
  for (const body of spaces.flatMap(({ notices }) => notices)) {
    const { dueAt } = JSON.parse(body);
    await stack.queue.send(body, dueAt ? Math.max(0, Math.ceil((Date.parse(dueAt) - Date.now()) / SECOND)) : 0);
  }
}

/** A CronJob's Jobs, or another workload's rollouts. */
async function restartsOf(ns, id) {
  return id.startsWith('CronJob/') ? (await ns.list('batch/v1', 'Job')).length : ns.rollouts(ref(id));
}

/** By `Kind/name`, for each workload of the namespace. */
export async function restartsSinceUpgrade(ns) {
  const counts = {};
  for (const [id, { restarts }] of Object.entries(ns.restored)) counts[id] = (await restartsOf(ns, id)) - restarts;
  return counts;
}

export const recordText = async (ns, id) => (await ns.get(ref(id))).metadata.annotations[RECORD];

/** A stack that has just been upgraded, and its namespaces by name. No sweep has run yet. The caller stops it. */
export async function startUpgraded() {
  const stack = await startOwnStack({
    schedule: false,
    watchSweeps: false,
    settings: CLUSTER.registry.defaults.settings,
  });
  try {
    // The release has served these writes already, so they must make no notice.
    stack.audit.drop();
    if (FEED === 'watch') await stack.watch.drop({ cluster: 'local' });
    await restoreCluster(stack);
    const rebuilt = await allFinished(Object.keys(NAMESPACES).map((name) => rebuild(stack, name)));
    const now = Math.floor(Date.now() / SECOND) * SECOND;
    const spaces = await allFinished(rebuilt.map((one) => restore(one, now)));
    await stack.audit.flush();
    stack.audit.resume();
    const watched = new Set(FEED === 'watch' ? spaces.map(({ cluster }) => cluster) : []);
    await allFinished([...watched].map((cluster) => stack.watch.resume({ cluster })));
    await restoreMessages(stack, spaces);
    return { stack, spaces: Object.fromEntries(spaces.map((ns) => [ns.name, ns])) };
  } catch (error) {
    await stack.stop();
    throw error;
  }
}
