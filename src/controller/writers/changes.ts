import { MAX_NAME_LENGTH } from '../../lib/names.ts';
import { capped, printable, truncate } from '../../lib/text.ts';
import { diffFormatted, diffRecords, parseHosts } from '../../plan/records/hosts.ts';
import type { HostsPlan } from '../../plan/records/replan.ts';

const MAX_NAMES_LOGGED = 20;

/** The fields of a write's log line: each list that is not empty, capped so that a burst stays readable. */
export function describeChanges(changes: Record<'added' | 'changed' | 'removed', readonly string[]>): object {
  const safe = (name: string): string => printable(truncate(name, MAX_NAME_LENGTH));
  return Object.fromEntries(
    Object.entries(changes)
      .filter(([, names]) => names.length > 0)
      .map(([kind, names]) => [kind, capped(names, MAX_NAMES_LOGGED).map(safe)]),
  );
}

/** Describes the successive writes of one output. */
export class RecordChanges {
  /** The text that we wrote last. Any other may be someone's edit, in any order and format. */
  #last: string | undefined;

  describe(before: string | undefined, { text, names }: HostsPlan): object {
    const ours = before !== undefined && before === this.#last;
    this.#last = text;
    const diff = ours ? diffFormatted(before, text) : diffRecords(parseHosts(before ?? ''), parseHosts(text));
    return { names, ...describeChanges(diff) };
  }
}
