import { Command, Option } from 'commander';
import { quote } from '../lib/text.ts';
import { type Flag, type FlagTable, flagName, type Given } from './flags.ts';
import { boolean } from './values.ts';

/** Commander only collects the arguments. They are checked later, all together, so that every error is listed. */
export function commandWith(groups: Readonly<Record<string, FlagTable>>, command = new Command()): Command {
  for (const [heading, table] of Object.entries(groups)) {
    for (const [key, flag] of Object.entries(table)) command.addOption(buildOption(key, flag).helpGroup(`${heading}:`));
  }
  return command.allowUnknownOption().allowExcessArguments();
}

/** Collects flags from any argument list, such as a container's. */
export function parseArguments(table: FlagTable, args: string[], env: Given['env']): Given {
  const command = commandWith({ table })
    .exitOverride()
    .configureOutput({ writeErr: () => undefined });
  try {
    command.parseOptions(args);
  } catch {
    // The last flag lacks its value. Those before it have been collected.
  }
  return givenTo(command, env);
}

/** What a command has collected from its command line. */
export function givenTo(command: Command, env: Given['env']): Given {
  const { args, registeredArguments } = command;
  // Commander leaves the operands first, and then all from the first unknown flag on.
  const end = registeredArguments.length === 0 ? 0 : [...args, '-'].findIndex((word) => word.startsWith('-'));
  const faults = unknownArguments(args.slice(end));
  return { flags: command.opts<Given['flags']>(), operands: args.slice(0, end), env, faults };
}

function buildOption(key: string, flag: Flag): Option {
  const isSwitch = flag.kind === boolean;
  const operand = isSwitch ? `[${flag.kind.placeholder}]` : `<${flag.kind.placeholder}>`;
  const help =
    flag.default === undefined || flag.default === 'false' ? flag.help : `${flag.help} (default: ${flag.default})`;
  const option = new Option(`${flagName(key)} ${operand}`, help);
  if (isSwitch) option.preset('true');
  return option.argParser((text: string, earlier: string[] | undefined) => [...(earlier ?? []), text]);
}

function unknownArguments(words: readonly string[]): string[] {
  return words.flatMap((word, index) => {
    // The value of an unknown flag is not shown: it may be a token.
    if (word.startsWith('-')) return [`unknown flag ${quote(word.split('=', 1)[0] ?? '')}. See --help.`];
    if (/^-[^=]*$/.test(words[index - 1] ?? '')) return [];
    return [`unexpected argument ${quote(word)}. Put the command first, then its flags. See --help.`];
  });
}
