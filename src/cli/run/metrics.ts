import { collectDefaultMetrics, Counter, Gauge, Registry } from 'prom-client';
import { METRICS, type Metric } from '../../model/metrics.ts';
import type { Metrics } from '../../report/metrics.ts';
import type { ContextNames } from './contexts.ts';

/** Each new value of these replaces the last. The others are counters. */
const GAUGES: Record<string, string> = {
  FeedLag: 'reroll_feed_lag_seconds',
  DegradedWorkloads: 'reroll_degraded_workloads',
} satisfies Partial<Record<Metric, string>>;

const ONLY_OF_INGEST: string = 'RequestsRefused' satisfies Metric;

const counterName = (metric: string) => `reroll${metric.replace(/[A-Z]/g, '_$&').toLowerCase()}_total`;

/** The functions' metrics under Prometheus's names, by context, and those of the process. */
export function openPrometheus(contexts: ContextNames): { metrics: Metrics; registry: Registry } {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });
  const all = new Map<string, Counter | Gauge>();
  for (const [metric, help] of Object.entries(METRICS)) {
    if (metric === ONLY_OF_INGEST) continue;
    const options = { help, labelNames: ['context'], registers: [registry] };
    const gauge = GAUGES[metric];
    const made = gauge
      ? new Gauge({ ...options, name: gauge })
      : new Counter({ ...options, name: counterName(metric) });
    // `increase()` misses the first step of a series that did not begin at 0.
    if (made instanceof Counter) for (const context of contexts.values()) made.inc({ context }, 0);
    all.set(metric, made);
  }

  function add(name: Metric, value: number, cluster = ''): void {
    const metric = all.get(name);
    const labels = { context: contexts.get(cluster) ?? '' };
    if (metric instanceof Gauge) metric.set(labels, value);
    else metric?.inc(labels, value);
  }

  return { registry, metrics: { add, flush: () => undefined } };
}
