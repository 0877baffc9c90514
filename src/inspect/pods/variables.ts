// Fills a container's variables into its arguments. A reference to one that is unknown stays as it is.
import type { V1Container } from '@kubernetes/client-node';
import { shellWords } from './command-line.ts';

type Variables = Readonly<Record<string, string | undefined>>;

/** In characters. A pod of 1 MiB could otherwise expand to gigabytes, by naming one long variable many times. */
const MAX_EXPANSION = 100_000;
/** `$(NAME)`, and `$$` for a plain `$`. */
const KUBELET = /\$\$|\$\(([\w.-]+)\)/g;
/** `$NAME` and `${NAME}`. */
const SHELL = /\$\{?(\w+)\}?/g;

export function expandVariables(words: readonly string[], variables: Variables, syntax = KUBELET): string[] {
  let room = MAX_EXPANSION;
  const valueOf = (reference: string, name: string | undefined): string => {
    if (name === undefined) return '$';
    const value = Object.hasOwn(variables, name) ? variables[name] : undefined;
    room -= value?.length ?? 0;
    return value === undefined || room < 0 ? reference : value;
  };
  return words.map((word) => word.replace(syntax, valueOf));
}

/** `shellWords`, after both the kubelet and a shell have filled in the values that the pod spec holds. */
export function expandedShellWords(container: V1Container): string[] {
  const variables = Object.fromEntries((container.env ?? []).map(({ name, value }) => [name, value]));
  return expandVariables(expandVariables(shellWords(container), variables), variables, SHELL);
}
