import { canonicalAddress, sameAddresses } from '../../lib/addresses.ts';
import { addTo } from '../../lib/collections.ts';
import { withoutSharedBase } from './extended-records.ts';

/** The addresses of each name: a Map, or `ExtendedRecords`. */
export interface Records extends Iterable<[name: string, addresses: readonly string[]]> {
  readonly size: number;
  get(name: string): readonly string[] | undefined;
  has(name: string): boolean;
  keys(): Iterable<string>;
  forEach(visit: (addresses: readonly string[], name: string) => void): void;
}

export interface RecordsDiff {
  readonly added: readonly string[];
  readonly changed: readonly string[];
  readonly removed: readonly string[];
}

/** The bytes that OpenYurt's built-in controller writes, so that adopting and rolling back change nothing. */
export function formatHosts(records: Records): string {
  const namesByAddress = new Map<string, string[]>();
  // Here and below, forEach spares an array for each entry.
  records.forEach((addresses, name) => {
    for (const address of addresses) addTo(namesByAddress, address, name);
  });
  // Most names share the tunnel's address, so this is far quicker than to sort the lines. All is ASCII: the order is bytewise.
  return [...namesByAddress]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([address, names]) => `${address}\t${names.sort().join(`\n${address}\t`)}`)
    .join('\n');
}

/** Adds records for new names to a text that `formatHosts` made. The text is copied once, however many they are. */
export function insertRecords(text: string, added: Records): string {
  const pieces: string[] = [];
  let copied = 0;
  for (const line of formatHosts(added).split('\n')) {
    const place = placeOf(line, text);
    if (place > copied) pieces.push(text.slice(copied, place - 1));
    pieces.push(line);
    copied = place;
  }
  return [...pieces, text.slice(copied)].filter((piece) => piece !== '').join('\n');
}

/** Where the first line begins that sorts after this one, by binary search. */
function placeOf(line: string, text: string): number {
  let [low, high] = [0, text.length + 1];
  while (low < high) {
    const start = text.lastIndexOf('\n', ((low + high) >> 1) - 1) + 1;
    const end = text.indexOf('\n', start) + 1 || text.length + 1;
    if (text.slice(start, end - 1) < line) low = end;
    else high = start;
  }
  return low;
}

/** Reads any hosts file as CoreDNS does: comments and bad lines are skipped, and a line may hold several names. */
export function parseHosts(text: string): Records {
  const parser = new HostsParser();
  for (const line of text.split('\n')) parser.add(line);
  return parser.records();
}

/** The same line by line, for a file that is too large to hold as one text. */
export class HostsParser {
  readonly #records = new Map<string, string[]>();
  #last = { text: '', address: undefined as string | undefined };

  get names(): number {
    return this.#records.size;
  }

  add(line: string): void {
    const [text = '', ...names] = line.replace(/#.*/s, '').trim().split(/\s+/);
    // Lines in a row share one copy of their address. As a substring, it would keep the whole line alive.
    if (text !== this.#last.text) this.#last = { text, address: canonicalAddress(structuredClone(text)) };
    const { address } = this.#last;
    if (address !== undefined) for (const name of names) addTo(this.#records, name, address);
  }

  records(): Records {
    for (const [name, addresses] of this.#records) {
      if (addresses.length > 1) this.#records.set(name, [...new Set(addresses)]);
    }
    return this.#records;
  }
}

/** The names that differ, each list sorted. */
export function diffRecords(from: Records, to: Records): RecordsDiff {
  const [before, after] = withoutSharedBase(from, to);
  const added: string[] = [];
  const changed: string[] = [];
  after.forEach((addresses, name) => {
    const previous = before.get(name);
    if (!previous) added.push(name);
    else if (!sameAddresses(previous, addresses)) changed.push(name);
  });
  const lostAny = before.size + added.length > after.size;
  const removed = lostAny ? [...before.keys()].filter((name) => !after.has(name)) : [];
  return { added: added.sort(), changed: changed.sort(), removed: removed.sort() };
}

export function sameRecords(a: Records, b: Records): boolean {
  const { added, changed, removed } = diffRecords(a, b);
  return added.length + changed.length + removed.length === 0;
}
