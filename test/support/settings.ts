import { commandWith, givenTo } from '../../src/config/arguments.ts';
import { readFlags } from '../../src/config/flags.ts';
import { SETTINGS_FLAGS, settingsConflicts, toSettings } from '../../src/config/settings.ts';

/** The settings that `run` would have with this command line and environment. */
export function settingsFrom(args: string[] = [], env: Record<string, string> = {}) {
  const command = commandWith({ SETTINGS_FLAGS }).exitOverride().parse(args, { from: 'user' });
  return toSettings(readFlags(SETTINGS_FLAGS, givenTo(command, env), settingsConflicts));
}
