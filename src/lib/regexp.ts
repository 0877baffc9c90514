// Regular expressions that were written for a Go program, and that come from the cluster.
import { runInNewContext } from 'node:vm';

const MATCHING_LIMIT_MS = 3_000;
/** The syntax that Go has and JavaScript lacks, as far as it affects host names. */
const GO_SYNTAX = [
  ['(?i)', ''],
  ['(?P<', '(?<'],
  ['\\A', '^'],
  ['\\z', '$'],
  ['[:alnum:]', 'a-zA-Z0-9'],
  ['[:alpha:]', 'a-zA-Z'],
  ['[:digit:]', '0-9'],
  ['[:lower:]', 'a-z'],
] as const;

/** Undefined for a pattern that JavaScript cannot read. Match it only inside `limitMatching`. */
export function goRegExp(pattern: string): RegExp | undefined {
  const source = GO_SYNTAX.reduce((text, [go, ours]) => text.split(go).join(ours), pattern);
  try {
    return new RegExp(source, pattern.includes('(?i)') ? 'i' : '');
  } catch {
    return undefined;
  }
}

/** Undefined where `work` takes too long. Go matches in linear time, so a pattern that is harmless there can hang us. */
export function limitMatching<T>(work: () => T): T | undefined {
  try {
    return runInNewContext('work()', { work }, { timeout: MATCHING_LIMIT_MS }) as T;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return undefined;
    throw error;
  }
}
