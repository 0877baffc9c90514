import { MAX_NAME_LENGTH } from '../../lib/names.ts';
import { capped, printable, truncate } from '../../lib/text.ts';
import { diffRecords, parseHosts } from '../../plan/hosts.ts';
import type { RecordsPlan } from '../../plan/records.ts';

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
  /** Saves parsing the text that we wrote last, which takes longer than making a plan. */
  #last: RecordsPlan | undefined;

  describe(before: string | undefined, after: RecordsPlan): object {
    const records = this.#last && this.#last.text === before ? this.#last.records : parseHosts(before ?? '');
    this.#last = after;
    return { names: after.records.size, ...describeChanges(diffRecords(records, after.records)) };
  }
}
