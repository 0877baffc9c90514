// A flag is declared once, and its --help line, its environment variable and its error message all follow from that.
import { UserError } from '../lib/errors.ts';
import { quote } from '../lib/text.ts';
import type { ValueKind } from './values.ts';

const ENV_PREFIX = 'TUNNEL_DNS_';

export interface Flag<T = unknown> {
  readonly kind: ValueKind<T>;
  readonly help: string;
  /** As a user would type it. */
  readonly default?: string;
  readonly repeatable?: true;
}

/** Flags by the name of their setting: `dnsSyncPeriod` is --dns-sync-period. */
export type FlagTable = Readonly<Record<string, Flag>>;

export type Values<Table extends FlagTable> = {
  readonly [Key in keyof Table]: Table[Key] extends Flag<infer T>
    ? Table[Key] extends { repeatable: true }
      ? readonly T[]
      : Table[Key] extends { default: string }
        ? T
        : T | undefined
    : never;
};

/** What the user gave, not yet checked. */
export interface Given {
  /** Each value of each flag, by the name of its setting. */
  readonly flags: Readonly<Record<string, readonly string[] | undefined>>;
  readonly operands?: readonly string[];
  readonly env: Readonly<Record<string, string | undefined>>;
  /** What is wrong with the command line apart from its values, such as an unknown flag. */
  readonly faults: readonly string[];
}

/** Finds conflicts between flags. It sees only the values that are valid by themselves. */
type CrossCheck<Table extends FlagTable> = (values: Partial<Values<Table>>) => string[];

export function flagName(key: string): string {
  return `--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

export function envName(key: string): string {
  return ENV_PREFIX + key.replace(/[A-Z]/g, '_$&').toUpperCase();
}

/** Reads every flag of the table, or throws one error that lists every fault. */
export function readFlags<Table extends FlagTable>(
  table: Table,
  given: Given,
  crossCheck?: CrossCheck<Table>,
): Values<Table> {
  const faults = [...given.faults];
  const values: Record<string, unknown> = {};
  for (const [key, flag] of Object.entries(table)) {
    const { source, texts } = textsOf(key, flag, given);
    const good = texts.flatMap((text) => {
      const value = flag.kind.parse(text.trim());
      if (value === undefined) faults.push(`${source}: ${quote(text)} is not valid. It takes ${flag.kind.accepts}.`);
      return value === undefined ? [] : [value];
    });
    values[key] = flag.repeatable ? good : good.at(-1);
  }
  faults.push(...(crossCheck?.(values as Partial<Values<Table>>) ?? []));
  if (faults.length > 0) throw new UserError(['bad configuration', ...faults].join('\n  '));
  return values as Values<Table>;
}

function textsOf(key: string, flag: Flag, given: Given): { source: string; texts: readonly string[] } {
  const source = flagName(key);
  // Templates write --flag="" for a flag that they leave unset.
  const typed = given.flags[key]?.filter((text) => text !== '' || flag.default !== undefined);
  if (typed) return { source, texts: typed };
  const variable = given.env[envName(key)]?.trim();
  if (!variable) return { source, texts: flag.default === undefined ? [] : [flag.default] };
  const texts = flag.repeatable ? variable.split(/[;\n]/).filter((text) => text.trim() !== '') : [variable];
  return { source: `${source} (from ${envName(key)})`, texts };
}
