import { canonicalAddress, sameAddresses } from '../../lib/addresses.ts';
import { addTo } from '../../lib/collections.ts';

/** The addresses of each name. */
export type Records = ReadonlyMap<string, readonly string[]>;

export interface RecordsDiff {
  readonly added: readonly string[];
  readonly changed: readonly string[];
  readonly removed: readonly string[];
}

/** The bytes that OpenYurt's built-in controller writes, so that adopting and rolling back change nothing. */
export function formatHosts(records: Records): string {
  const namesByAddress = new Map<string, string[]>();
  for (const [name, addresses] of records) {
    for (const address of addresses) addTo(namesByAddress, address, name);
  }
  // Most names share the tunnel's address, so this is far quicker than to sort the lines. All is ASCII: the order is bytewise.
  return [...namesByAddress]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([address, names]) => `${address}\t${names.sort().join(`\n${address}\t`)}`)
    .join('\n');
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
