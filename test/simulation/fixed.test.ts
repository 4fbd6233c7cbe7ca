import { expect, test } from 'vitest';
import { APP, DB } from './arbitraries.ts';
import { BROKEN } from './cluster/template.ts';
import { run } from './run.ts';
import {
  connect,
  create,
  deletePod,
  edit,
  history,
  hold,
  label,
  late,
  LATER,
  LOST,
  optIn,
  peerStamp,
  release,
  remove,
  removeKey,
  replace,
  replayed,
  restartContainer,
  sweep,
  undo,
  WATCH,
} from './script.ts';

const UNMANAGED = { optedIn: false };

/** Each has the restarts that it must give, and its findings under named cases, if any. */
const BY_RULE = {
  'an installation': [0, history([])],
  'an edit': [1, history([edit(LATER, 'a', '2')])],
  'an edit of a key that is not read': [0, history([edit(LATER, 'b', '2')], { reads: 'a' })],
  'an edit and a release within the quiet period': [0, history([edit(LATER, 'a', '2'), release(2000, 2)])],
  'an edit and a release whose controller is slow': [
    0,
    history([edit(LATER, 'a', '2', LOST), release(5000, 2)], { controllerLag: 1500 }),
  ],
  'an edit and a release that never gets Ready': [0, history([edit(LATER, 'a', '2'), release(500, BROKEN)])],
  'an edit, a release that never gets Ready, and its undo': [
    1,
    history([edit(LATER, 'a', '2'), release(500, BROKEN), undo(LATER)]),
  ],
  'an edit that a partition keeps from one pod': [
    1,
    history([edit(LATER, 'a', '2')], { kind: 'StatefulSet', replicas: 2, partition: 1 }),
  ],
  'two edits in one audit batch with a new pod between them, and a return': [
    1,
    history([hold(LATER, true), edit(LATER, 'a', '2'), deletePod(1000), edit(5000, 'a', '3'), edit(LATER, 'a', '1')], {
      auditBatchWait: 30_000,
    }),
  ],
  'a value that returns after a container has started again': [
    1,
    history([hold(LATER, true), edit(LATER, 'a', '2'), restartContainer(5000), edit(5000, 'a', '1')]),
  ],
  'an edit whose passes run out of time': [
    1,
    history([edit(LATER, 'a', '2')], { passes: Array(8).fill({ latency: 300, timeout: 1600 }) }),
  ],
  'an edit and then a deletion': [0, history([edit(LATER, 'a', '2'), remove(1000)])],
  'a value that is released and put back unseen': [
    1,
    history([edit(LATER, 'a', '2', LOST), release(2000, 2, LOST), edit(9000, 'a', '1')]),
  ],
  'a value that is released unseen, deleted and put back': [
    1,
    history([edit(LATER, 'a', '2', LOST), release(2000, 2, LOST), remove(5000), create(LATER, { a: '1', b: '1' })]),
  ],
  'a stamped value that is put back after a release': [
    2,
    history([edit(LATER, 'a', '2'), edit(LATER, 'a', '3', LOST), release(2000, 2, LOST), edit(9000, 'a', '2')]),
  ],
  'a stamped value that is put back while a stale pod of its template runs': [
    3,
    history([edit(LATER, 'a', '2'), edit(LATER, 'a', '3'), deletePod(500), edit(5000, 'a', '2')], {
      replicas: 2,
      readyAfter: 30_000,
    }),
  ],
  "a label edit after a peer's stamp": [0, history([edit(LATER, 'a', '2', LOST), peerStamp(10, LOST), label(5000)])],
  'a release that reads fewer keys': [0, history([release(LATER, 2, { reads: { [APP]: 'a' }, ...late(5000) })])],
  'a removal after a release, with no notice': [1, history([release(LATER, 2, LOST), removeKey(5000, 'b', LOST)])],
  'a removal before a release, with a notice': [
    0,
    history([removeKey(LATER, 'b', late(5000)), release(1000, 2, LOST)]),
  ],
  'an edit shortly before an opt-in': [1, history([edit(LATER, 'a', '2', LOST), optIn(LATER)], UNMANAGED)],
  'an edit before the cluster was connected': [
    0,
    { ...history([]), connectedLate: true },
    'miss: A change before the first sweep',
  ],
  'a doubt, and a release that replaces no pod': [
    0,
    history([label(LATER, LOST), connect(LATER), release(LATER, 2)], {
      ...LOST,
      kind: 'StatefulSet',
      onDelete: true,
    }),
  ],
  'a required source that appears': [0, history([create(LATER, { a: '1' })], { data: null })],
  'a key that running pods lack at the first record': [
    1,
    history([removeKey(1100, 'a', LOST), optIn(10), edit(500, 'a', '2')], { ...UNMANAGED, reads: 'a' }),
  ],
  'a label edit and a replace': [0, history([label(LATER), replace(LATER)])],
  'a replace that leaves only an old copy of the record': [
    0,
    history([edit(LATER, 'a', '2', LOST), release(10, 2), release(LATER, 1), replace(LATER)], { kind: 'StatefulSet' }),
  ],
};

const FROM_FAILURES = {
  'a late notice of a removal after a release that reads other keys': [
    1,
    history([release(LATER, 2, { reads: { [APP]: 'whole' }, ...late(5000) }), removeKey(3000, 'b', late(30_000))], {
      reads: 'a',
    }),
    'false current when written: A removal with no notice',
  ],
  'a value that comes and goes under a hold, in a pod that a partition keeps': [
    1,
    history([hold(LATER, true), edit(LATER, 'a', '2'), edit(LATER, 'a', '3'), deletePod(5000), edit(LATER, 'a', '2')], {
      kind: 'StatefulSet',
      partition: 1,
    }),
  ],
  'a stamp that would bring back a template from before a replace, whose stale pods still run': [
    3,
    history([edit(LATER, 'a', '2'), edit(LATER, 'a', '3'), undo(LATER), replace(LATER), edit(5000, 'a', '2')], {
      replicas: 2,
      readyAfter: 20_000,
    }),
  ],
  'a value that comes and goes under a hold, and then a release that keeps the pod which read it': [
    0,
    history([
      hold(LATER, true),
      edit(LATER, 'a', '2'),
      edit(LATER, 'a', '3'),
      deletePod(5000),
      edit(LATER, 'a', '2'),
      release(LATER, BROKEN),
    ]),
  ],
  'an absent source that a release makes required, and that then appears': [
    0,
    history([release(LATER, 2, { reads: { [APP]: 'whole' } }), create(LATER, { a: '1' })], {
      data: null,
      reads: 'optional',
    }),
  ],
  'a late notice of equal bytes before a release, whose controller is slow': [
    0,
    history([edit(LATER, 'a', '1', late(30_000)), release(1500, 2)], { controllerLag: 300 }),
  ],
  'a late notice of equal bytes before a return to pods that are older than the record': [
    0,
    {
      controllerLag: 300,
      sources: { [DB]: null },
      workloads: [{ reads: { [APP]: 'a', [DB]: 'whole' } }],
      steps: [release(LATER, 3), edit(LATER, 'b', '1', late(1500)), release(10, 1)],
    },
  ],
  'a value that comes back while a slow pod has started with the other': [
    1,
    history([deletePod(LATER), edit(19_000, 'a', '2'), edit(2000, 'a', '1')], { startAfter: 20_000 }),
  ],
  'a value that comes back before any pod has started': [0, history([edit(LATER, 'a', '2'), edit(2000, 'a', '1')])],
  'an optional source that comes back after a replace': [
    0,
    history([remove(LATER), replace(LATER), create(LATER, { a: '1', b: '1' })], { reads: 'optional' }),
  ],
  'an awaited key that is added and then edited, with no notice': [
    1,
    history([edit(LATER, 'a', '1', LOST), edit(LATER, 'a', '2', LOST)], { data: {}, reads: 'a' }),
  ],
  'a source that is recreated before the first record, with no notice of the deletion': [
    1,
    history([remove(LATER, LOST), create(2000, { a: '2' }, LOST), optIn(2000)], UNMANAGED),
  ],
  'an edit after a release that no longer needs the awaited key': [
    1,
    history([release(LATER, 2, { reads: { [APP]: 'whole' }, ...LOST }), edit(LATER, 'a', '1')], {
      data: {},
      reads: 'a',
    }),
  ],
  'an undo to pods that had waited for the same key': [
    0,
    history([release(LATER, 2), edit(LATER, 'a', '1'), undo(1500)], {
      data: {},
      reads: 'a',
      replicas: 2,
      startAfter: 3000,
    }),
  ],
  'a release and its undo while pods have one awaited key and wait for another source': [
    0,
    {
      sources: { [APP]: {} },
      workloads: [{ reads: { [APP]: 'a', [DB]: 'whole' } }],
      steps: [remove(LATER, { source: DB }), edit(LATER, 'a', '1'), release(LATER, 3), undo(LATER)],
    },
  ],
  'a replace that leaves only a copy of the record from an earlier wait for the controller': [
    0,
    history(
      [edit(LATER, 'a', '2', late(300_000)), release(LATER, 3), release(LATER, 1), edit(10, 'b', '2'), replace(10)],
      { kind: 'StatefulSet', reads: 'a', controllerLag: 300, ...LOST },
    ),
  ],
  'an undo to an earlier stamp, and then the return of its value, with no notice of the undo': [
    3,
    history([edit(LATER, 'a', '2'), edit(LATER, 'a', '3'), undo(LATER, LOST), edit(LATER, 'a', '2')]),
  ],
  'a removal with no notice, a new pod, a sweep, and the return of the key': [
    1,
    history([removeKey(LATER, 'b', LOST), deletePod(5000), sweep(9000), edit(1000, 'b', '1')]),
  ],
  'a deletion with no notice and a new pod in the second of the record, and the return of the source': [
    1,
    history([remove(1200, LOST), optIn(0)], { reads: 'optional', controllerLag: 300, auditBatchWait: 1000 }),
  ],
  'an undo to pods that had waited for a source, before any record': [
    0,
    history([release(LATER, 2, LOST), create(LATER, { a: '1' }), undo(1500)], {
      data: null,
      replicas: 2,
      startAfter: 3000,
      ...LOST,
    }),
  ],
  'a late notice of a removal before the first record': [
    1,
    history([removeKey(LATER, 'b', late(30_000)), optIn(2000)], UNMANAGED),
    'false current when written: A removal with no notice',
  ],
};

const SLOW_PASSES = (pass) => (pass >= 3 ? { at: 0, stalls: 6000 } : {});

const ON_THE_WATCH_FEED = {
  'a release whose events are replayed': [
    0,
    history([edit(LATER, 'a', '2', replayed(8000)), release(50, 2, replayed(8000))], WATCH),
  ],
  'a release whose events all come late': [
    0,
    history([edit(LATER, 'a', '2', late(30_000)), release(50, 2, late(30_000))], WATCH),
  ],
  'a release that removes a key, and whose passes are slow': [
    0,
    history([removeKey(LATER, 'b'), release(50, 2)], { ...WATCH, passes: SLOW_PASSES }),
  ],
  'a release, then a removal, and slow passes': [
    1,
    history([release(LATER, 2), removeKey(3000, 'b')], { ...WATCH, passes: SLOW_PASSES }),
  ],
  'a removal that is replayed after its restart': [1, history([removeKey(LATER, 'b', replayed(30_000))], WATCH)],
};

test.each(Object.entries({ ...BY_RULE, ...FROM_FAILURES, ...ON_THE_WATCH_FEED }))(
  '%s',
  async (_, [restarts, history, ...findings]) => {
    const { timeline, seen: _seen, ...result } = await run(history);
    expect(result, timeline()).toEqual({ violations: [], findings, restarts: [restarts] });
  },
);
