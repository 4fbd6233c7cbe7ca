import { optionsOf, selectionOf } from '../../decision/queries.ts';
import { ownRecord } from '../../model/workload-record.ts';
import { formatTime } from '../../model/duration.ts';
import { kindsOf, resourceName } from '../../model/kinds.ts';
import type { Namespace } from '../../model/metadata.ts';
import { stateOf } from '../../model/record.ts';
import { isInScope } from '../../model/scope.ts';
import type { Settings } from '../../model/settings.ts';
import type { Workload } from '../../model/workload.ts';
import type { VerdictReport, WorkloadReport } from './report.ts';
import type { Basis } from './settings.ts';

export interface Explanation extends WorkloadReport {
  /** When Reroll last wrote its record. Null if it has no record: the verdict is then what a pass would decide. */
  recordedAt: string | null;
  /** What the next pass would decide, if that is known and is something else. */
  next: VerdictReport | null;
  /** The latest five. */
  restarts: string[];
}

/** Where the settings were not given, the defaults, with what the record shows that they must allow. */
export function assumedSettings({ from, settings }: Basis, workload: Workload, namespace: Namespace): Settings {
  const record = ownRecord(workload);
  if (from !== 'defaults' || !record) return settings;
  const ids = Object.keys(record.sources).map((id) => id.split('/'));
  const { name } = workload.kind;
  return {
    ...settings,
    kinds: name === 'Custom' ? settings.kinds : [...new Set([...settings.kinds, name])],
    autoReloadAll: ids.length > 0 && !selectionOf(workload, namespace, settings).asks,
    sharedNamespaces: ids.flatMap(([, shared, source]) => (shared && source ? [shared] : [])),
    allowEviction: optionsOf(workload, settings).strategy === 'evict' && record.reason !== 'bad-annotation',
  };
}

/** Why no pass decides on the workload, whatever its annotations say. */
export function whyLeftOut(workload: Workload, namespace: Namespace, settings: Settings): string | undefined {
  if (namespace.terminating) return 'its namespace is being deleted';
  if (!isInScope(settings, namespace)) return 'the settings leave out its namespace';
  const isOn = kindsOf(settings).some((kind) => resourceName(kind) === resourceName(workload.kind));
  return isOn ? undefined : `${workload.kind.name} is not in the setting kinds`;
}

export function leftOut(report: WorkloadReport, message: string): Explanation {
  const sources = report.sources.map((source) => ({ ...source, watched: false, note: message }));
  const verdict = { verdict: 'none', reason: 'unmanaged', message, until: null } as const;
  return { ...report, ...verdict, managed: false, sources, recordedAt: null, next: null, restarts: [] };
}

/** The record says what Reroll did decide, under its real settings, so it comes before what a pass here would. */
export function explanationOf(workload: Workload, predicted: WorkloadReport, { from }: Basis): Explanation {
  const record = ownRecord(workload);
  if (!record) return { ...predicted, recordedAt: null, next: null, restarts: [] };
  const { verdict, reason, message, until } = predicted;
  const agrees = reason === record.reason && (reason === 'unmanaged' || message === record.message);
  // A wait may be for a hold, a window or a slot that only the settings know.
  const isKnown = from !== 'defaults' || stateOf(record) === 'idle';
  const differs = reason !== record.reason || verdict === 'restart';
  return {
    ...predicted,
    verdict: record.verdict,
    reason: record.reason,
    message: agrees ? message : record.message,
    until: agrees ? until : null,
    recordedAt: formatTime(record.at),
    next: isKnown && differs ? { verdict, reason, message, until } : null,
    restarts: (record.restarts ?? []).slice(-5).map(({ at }) => formatTime(at)),
  };
}
