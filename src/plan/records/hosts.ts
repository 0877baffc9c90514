import { canonicalAddress, sameAddresses } from '../../lib/addresses.ts';
import { differingLines } from './sorted-lines.ts';

/** Each costs a search of both texts. Past this many, it is quicker to parse them. */
const MAX_DIFFERING_LINES = 500;

/** The addresses of each name. */
export type Records = ReadonlyMap<string, readonly string[]>;

export interface RecordsDiff {
  readonly added: readonly string[];
  readonly changed: readonly string[];
  readonly removed: readonly string[];
}

/** The bytes that OpenYurt's built-in controller writes, so that adopting and rolling back change nothing. */
export function formatHosts(records: Records): string {
  const lines: string[] = [];
  for (const [name, addresses] of records) {
    for (const address of addresses) lines.push(`${address}\t${name}`);
  }
  // Names and addresses are ASCII, so the default order is bytewise.
  return lines.sort().join('\n');
}

/** Reads any hosts file as CoreDNS does: comments and bad lines are skipped, and a line may hold several names. */
export function parseHosts(text: string): Records {
  const records = new Map<string, string[]>();
  for (const line of text.split('\n')) {
    const [first = '', ...names] = line.replace(/#.*/s, '').trim().split(/\s+/);
    const address = canonicalAddress(first);
    if (address === undefined) continue;
    for (const name of names) {
      const addresses = records.get(name);
      if (addresses) addresses.push(address);
      else records.set(name, [address]);
    }
  }
  for (const [name, addresses] of records) if (addresses.length > 1) records.set(name, [...new Set(addresses)]);
  return records;
}

/** The names that differ, each list sorted. */
export function diffRecords(before: Records, after: Records): RecordsDiff {
  const added: string[] = [];
  const changed: string[] = [];
  for (const [name, addresses] of after) {
    const previous = before.get(name);
    if (!previous) added.push(name);
    else if (!sameAddresses(previous, addresses)) changed.push(name);
  }
  const removed = [...before.keys()].filter((name) => !after.has(name));
  return { added: added.sort(), changed: changed.sort(), removed: removed.sort() };
}

/** The same for two texts that `formatHosts` made, but quicker where they differ little. */
export function diffFormatted(before: string, after: string): RecordsDiff {
  const lines = differingLines(before, after, MAX_DIFFERING_LINES);
  if (!lines) return diffRecords(parseHosts(before), parseHosts(after));
  const has = (text: string, name: string): boolean => text.includes(`\t${name}\n`) || text.endsWith(`\t${name}`);
  const diff: Record<keyof RecordsDiff, string[]> = { added: [], changed: [], removed: [] };
  for (const name of [...new Set(lines.map((line) => line.slice(line.indexOf('\t') + 1)))].sort()) {
    if (has(before, name)) diff[has(after, name) ? 'changed' : 'removed'].push(name);
    else diff.added.push(name);
  }
  return diff;
}
