import { counted } from '../model/words.ts';
import type { Group, Summary, Topic } from './notify-summary.ts';

const HAPPENED: Record<Topic, string> = { failure: 'failed to roll out', backoff: 'in backoff', restart: 'restarted' };

const workloads = (count: number): string => counted(count, 'workload');
const listed = (items: string[], more: number): string => items.join(', ') + (more > 0 ? ` and ${more} more` : '');

/** One line, cut short, with nothing invisible that could reorder it. */
function plain(text: string, longest: number): string {
  const line = text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]+/gu, ' ');
  return (line.length > longest ? `${line.slice(0, longest)}…` : line).toWellFormed();
}

/** Only our own words and numbers, so it is safe in a field that takes markup. */
export function headline({ counts }: Summary): string {
  const topics = (['failure', 'backoff', 'restart'] as const).filter((topic) => counts[topic] > 0);
  return `Reroll: ${topics.map((topic) => `${workloads(counts[topic])} ${HAPPENED[topic]}`).join(', ')}`;
}

function linesOf(group: Group): string[] {
  const place = `${plain(group.cluster, 63)}/${plain(group.namespace, 63)}`;
  const sources = group.sources.map(({ source, by }) => plain(source, 270) + (by ? ` (by ${plain(by, 120)})` : ''));
  const names = group.workloads.map(({ workload }) => plain(workload, 270));
  const details = group.workloads.map(({ workload, message }) => `${plain(workload, 270)}: ${plain(message, 400)}`);
  return [
    `${place}: ${workloads(names.length + group.moreWorkloads)} ${HAPPENED[group.topic]}`,
    ...(sources.length > 0 ? [`Changed: ${listed(sources, group.moreSources)}`] : []),
    // The source is all that a restart's message would add.
    ...(group.topic === 'restart'
      ? [listed(names, group.moreWorkloads)]
      : [...details, ...(group.moreWorkloads > 0 ? [`and ${group.moreWorkloads} more`] : [])]),
  ];
}

/** A paragraph of lines for each group. They hold users' text, which each service must show as it is. */
export function paragraphs(summary: Summary): string[][] {
  const shown = summary.groups.reduce((sum, group) => sum + group.workloads.length + group.moreWorkloads, 0);
  const { restart, failure, backoff } = summary.counts;
  const rest = summary.moreGroups > 0 ? [[`Not shown: ${workloads(restart + failure + backoff - shown)}`]] : [];
  return [...summary.groups.map(linesOf), ...rest];
}
