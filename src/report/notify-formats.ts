import type { NotifyTarget } from '../model/settings.ts';
import { summaryOf, type Notification, type Summary } from './notify-summary.ts';
import { headline, paragraphs } from './notify-text.ts';

const WEBHOOK_VERSION = 1;

interface Format {
  /** The longest that a list may be. It is halved until the message fits. */
  most: number;
  bytes: number;
  /** Undefined if a part would be over a limit of its own. */
  render: (summary: Summary) => object | undefined;
}

const SLACK_SECTION = 3000;

const escaped = (text: string): string => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

/** Slack looks for no mention, link or emoji in `plain_text`. */
function slack(summary: Summary) {
  const texts = [headline(summary), ...paragraphs(summary).map((lines) => escaped(lines.join('\n')))];
  if (texts.some((text) => text.length > SLACK_SECTION)) return undefined;
  const blocks = texts.map((text) => ({ type: 'section', text: { type: 'plain_text', text, emoji: false } }));
  return { text: headline(summary), blocks, unfurl_links: false };
}

/** A `TextRun`, unlike a `TextBlock`, takes no Markdown. It does expand `{{DATE(…)}}`. */
function teams(summary: Summary) {
  const line = (text: string, index: number) => ({
    type: 'RichTextBlock',
    spacing: index === 0 ? 'Medium' : 'None',
    inlines: [{ type: 'TextRun', text: text.replace(/\{(?=\{)/g, '{ '), ...(index === 0 && { weight: 'Bolder' }) }],
  });
  const body = [[headline(summary)], ...paragraphs(summary)].flatMap((lines) => lines.map(line));
  const content = { type: 'AdaptiveCard', version: '1.2', body, msteams: { width: 'Full' } };
  return { type: 'message', attachments: [{ contentType: 'application/vnd.microsoft.card.adaptive', content }] };
}

/** Google Chat's `text` has no way to escape a mention, so names go into a card, which takes HTML. */
function gchat(summary: Summary) {
  const sections = paragraphs(summary).map((lines) => ({
    widgets: [{ textParagraph: { text: lines.map(escaped).join('<br>') } }],
  }));
  return { text: headline(summary), cardsV2: [{ cardId: 'reroll', card: { sections } }] };
}

// Teams takes 28 KB and Google Chat 32,000 bytes. Both count more than we send, hence the margin.
const FORMATS: Record<NotifyTarget['type'], Format> = {
  slack: { most: 16, bytes: 24_000, render: slack },
  teams: { most: 16, bytes: 20_000, render: teams },
  gchat: { most: 16, bytes: 24_000, render: gchat },
  webhook: { most: 1024, bytes: 1_000_000, render: (summary) => ({ version: WEBHOOK_VERSION, ...summary }) },
};

/** The body of one message that tells all the notifications, in as much detail as the service has room for. */
export function formatMessage(type: NotifyTarget['type'], notifications: readonly Notification[]): string {
  const format = FORMATS[type];
  for (let most = format.most; ; most >>= 1) {
    const message = format.render(summaryOf(notifications, most));
    const body = JSON.stringify(message ?? null);
    // With no list at all there are only the counts, which always fit.
    if (most === 0 || (message !== undefined && Buffer.byteLength(body) <= format.bytes)) return body;
  }
}
