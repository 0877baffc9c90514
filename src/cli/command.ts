import type { Command } from 'commander';
import { commandWith } from '../config/arguments.ts';
import type { FlagTable, Given } from '../config/flags.ts';

export interface CommandSpec {
  readonly name: string;
  readonly summary: string;
  /** The words that it takes besides flags, such as `[NODE...]`. */
  readonly operands?: string;
  /** The flags, under their headings in --help. */
  readonly groups: Readonly<Record<string, FlagTable>>;
  /** Follows the flags in --help: examples, and the exit status. */
  readonly epilogue: string;
  /** Returns the exit status. */
  readonly action: (given: Given) => Promise<number>;
}

const ENV_HELP = 'Each flag has an environment variable: --log-level is TUNNEL_DNS_LOG_LEVEL. The flag wins over it.';

export function buildCommand(spec: CommandSpec, parent: Command): Command {
  const command = parent.createCommand(spec.name).copyInheritedSettings(parent);
  if (spec.operands) command.argument(spec.operands);
  return commandWith(spec.groups, command).description(spec.summary).addHelpText('after', epilogueOf(spec));
}

export function epilogueOf(spec: CommandSpec): string {
  return `\n${ENV_HELP}\n\n${spec.epilogue}`;
}
