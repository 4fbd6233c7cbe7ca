import { settingsSchema, type Settings, type SettingsInput } from '../../model/settings.ts';
import { UsageError } from '../usage-error.ts';

/** The same file may serve the stack, so `feed: audit` is no mistake. Only `none` turns the watches off. */
export function settingsForRun(input: SettingsInput): Settings {
  const settings = settingsSchema.parse({ ...input, feed: input.feed === 'none' ? 'none' : 'watch' });
  const secrets = settings.notify.flatMap(({ secret }) => secret ?? []);
  if (secrets.length > 0) {
    throw new UsageError(
      `notify: "secret: ${secrets.join('", "secret: ')}" needs the stack's registry, which reroll run does not read: give "url" instead`,
    );
  }
  return settings;
}
