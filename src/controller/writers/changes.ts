import { MAX_NAME_LENGTH } from '../../lib/names.ts';
import { capped, printable, truncate } from '../../lib/text.ts';
import { diffRecords, type Records } from '../../plan/records/hosts.ts';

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

/** The same for a write of the records. */
export function describeRecordChanges(before: Records, after: Records): object {
  return { names: after.size, ...describeChanges(diffRecords(before, after)) };
}
