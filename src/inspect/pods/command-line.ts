// Reads a program's flags from its container, as Go's pflag does.
import type { V1Container } from '@kubernetes/client-node';

export type CommandLine = Pick<V1Container, 'command' | 'args'>;

/** One argument of a container, and its place. */
export interface Argument {
  readonly list: 'command' | 'args';
  readonly index: number;
  readonly text: string;
}

interface FlagUse {
  readonly value: string;
  /** One word for `--flag=value`, and two for `--flag value`. */
  readonly words: readonly Argument[];
}

/** Each use of a flag that takes a value. `name` has no leading dashes. */
export function flagUses(container: CommandLine, name: string): FlagUse[] {
  const words = wordsOf(container);
  return words.flatMap((word, position) => {
    const [, given, value] = /^--([\w-]+)(?:=(.*))?$/s.exec(word.text) ?? [];
    // Kubernetes takes underscores for dashes.
    if (given?.replaceAll('_', '-') !== name) return [];
    const next = words[position + 1];
    if (value !== undefined || !next) return [{ value: value ?? '', words: [word] }];
    return [{ value: next.text, words: [word, next] }];
  });
}

/** The last use wins. Undefined where the flag is missing or empty. */
export function flagValue(container: CommandLine, name: string): string | undefined {
  return flagUses(container, name).at(-1)?.value || undefined;
}

export function wordsOf(container: CommandLine): Argument[] {
  return (['command', 'args'] as const).flatMap((list) =>
    // In a file, YAML may have made a number of a word.
    (container[list] ?? []).map((text: unknown, index) => ({ list, index, text: String(text) })),
  );
}

/** The words with shell scripts split up too, and without their quotes. Good enough to search, but not to edit. */
export function shellWords(container: CommandLine): string[] {
  return wordsOf(container).flatMap(({ text }) => text.replace(/["'\\]/g, '').match(/\S+/g) ?? []);
}
