import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';

/** Enough for the changes in the second or two that a handover takes. */
const MAX_RECENT = 1_000;

export interface Entry<V> {
  readonly version: string;
  readonly value: V;
}

/** All the objects at one version. */
export interface Listing<V> {
  readonly entries: Map<string, Entry<V>>;
  readonly version: string;
}

/** The state of one object at one version. With no value, it was deleted. */
export interface Delta<V> {
  readonly name: string;
  readonly version: string;
  readonly value: V | undefined;
}

/** Identifies what a cache held when its watch had reached `version`. */
export interface Checkpoint {
  readonly version: string;
  /** Of the name and the version of every object. */
  readonly digest: string;
}

/**
 * The cache behind a reflector. Watch events, lists and the replies to our own writes reach it out of order,
 * and it never lets an object move back in time: that would bring a deleted node back.
 */
export class Store<V> {
  #entries = new Map<string, Entry<V>>();
  /** The values as last asked for, and those of objects created since. Any other change discards them. */
  #values: { known: readonly V[]; added: V[] } | undefined;
  #cursor = '';
  /** What was learned while the current list was being read. */
  #duringList: { changes: Map<string, Delta<V>>; cursor: string; startCursor: string; version?: string } | undefined;
  #gap: { after: string; deleted: Set<string> } | undefined;
  /** The latest changes, each with the version that it replaced. */
  #recent: { name: string; version: string; replaced: string | undefined }[] = [];

  /** The version to watch from. */
  get cursor(): string {
    return this.#cursor;
  }

  get entries(): ReadonlyMap<string, Entry<V>> {
    return this.#entries;
  }

  /** In the order of `entries`. A join waits for this, so it is not collected anew for one. */
  get values(): readonly V[] {
    const known =
      this.#values?.known.concat(this.#values.added) ?? [...this.#entries.values()].map(({ value }) => value);
    this.#values = { known, added: [] };
    return known;
  }

  /** Takes in a change, unless something later is known. Returns whether the value differs: if not, it keeps its identity. */
  put(change: Delta<V>): boolean {
    if (!isNewer(change.version, this.#cursor)) return false;
    if (change.value === undefined) this.#gap?.deleted.add(change.name);
    return this.#apply(change);
  }

  /** Notes that the watch will not deliver what follows the cursor. The next list closes the gap. */
  openGap(): void {
    this.#gap ??= { after: this.#cursor, deleted: new Set() };
  }

  /** Like `put`, for an object that may have changed in the gap. It may come in any order, and late. */
  fillGap(change: Delta<V>): boolean {
    const gap = this.#gap;
    return (
      gap !== undefined && isNewer(change.version, gap.after) && !gap.deleted.has(change.name) && this.#apply(change)
    );
  }

  #apply(change: Delta<V>): boolean {
    const { name, version, value } = change;
    const known = this.#entries.get(name);
    // Even if the known version seems later: after a restore of etcd it is, until the list replaces it.
    const changes = this.#duringList?.changes;
    if (changes && isNewer(version, changes.get(name)?.version ?? '')) changes.set(name, change);
    if (known && !isNewer(version, known.version)) return false;
    if (this.#recent.push({ name, version, replaced: known?.version }) > MAX_RECENT) this.#recent.shift();
    const same = isDeepStrictEqual(known?.value, value);
    apply(this.#entries, same ? { name, version, value: known?.value } : change);
    if (!known && value !== undefined) this.#values?.added.push(value);
    else if (!same) this.#values = undefined;
    return !same;
  }

  /** Notes that the watch has delivered everything up to `version`. */
  advance(version: string): void {
    if (!isNewer(version, this.#cursor)) return;
    this.#cursor = version;
    if (this.#duringList) this.#duringList.cursor = version;
  }

  beginList(): void {
    this.#duringList = { changes: new Map(), cursor: '', startCursor: this.#cursor };
  }

  /** A list that is older than the cursor shows that etcd was restored. The watch must then go back to it. */
  noteListVersion(version: string): 'restored' | undefined {
    const list = this.#duringList;
    if (!list) return undefined;
    list.version = version;
    if (!isNewer(list.startCursor, version)) return undefined;
    this.#cursor = list.cursor = list.startCursor = version;
    return 'restored';
  }

  /** For a watch that cannot go on: moves the cursor to the running list, which has the events in between. */
  skipToList(): boolean {
    const version = this.#duringList?.version;
    if (version === undefined || isNewer(this.#cursor, version)) return false;
    this.advance(version);
    return true;
  }

  abandonList(): void {
    this.#duringList = undefined;
  }

  /** Fills in a list of versions from the cache. Undefined where the cache has missed one of them. */
  fillIn({ entries: versions, version }: Listing<unknown>): Listing<V> | undefined {
    const entries = new Map<string, Entry<V>>();
    for (const [name, listed] of versions) {
      const known = this.#entries.get(name);
      const overtaken = isNewer(this.#duringList?.changes.get(name)?.version ?? '', version);
      if (known?.version === listed.version) entries.set(name, known);
      else if (!overtaken) return undefined;
    }
    return { entries, version };
  }

  /**
   * Swaps in a whole list, with whatever happened after it was taken. It replaces all that was known before it began,
   * however new that seems, since etcd may have been restored. Returns how many objects differ now.
   */
  finishList({ entries: listed, version }: Listing<V>): number {
    for (const change of this.#duringList?.changes.values() ?? []) {
      if (isNewer(change.version, version)) apply(listed, change);
    }
    const watched = this.#duringList?.cursor ?? '';
    const differences = keepEqualValues(this.#entries, listed);
    this.#entries = listed;
    this.#values = undefined;
    this.#recent = [];
    this.#gap = undefined;
    this.#cursor = isNewer(watched, version) ? watched : version;
    this.#duringList = undefined;
    return differences;
  }

  checkpoint(): Checkpoint {
    return { version: this.#cursor, digest: this.#digestAt(this.#cursor) };
  }

  /** Whether the cache holds exactly what the checkpoint's did, but for changes that came after it. */
  hasReached({ version, digest }: Checkpoint): boolean {
    return this.#digestAt(version) === digest;
  }

  isBehind({ version }: Checkpoint): boolean {
    return isNewer(version, this.#cursor);
  }

  #digestAt(version: string): string {
    const undone = new Map<string, string | undefined>();
    for (const change of this.#recent) {
      if (isNewer(change.version, version) && !undone.has(change.name)) undone.set(change.name, change.replaced);
    }
    const lines: string[] = [];
    for (const [name, entry] of this.#entries) if (!undone.has(name)) lines.push(`${name} ${entry.version}`);
    for (const [name, replaced] of undone) if (replaced !== undefined) lines.push(`${name} ${replaced}`);
    return createHash('sha256').update(lines.sort().join('\n')).digest('hex');
  }
}

/** The versions of one built-in resource are decimal numbers, which may be too large for a double. */
function isNewer(version: string, other: string): boolean {
  return version.length === other.length ? version > other : version.length > other.length;
}

function apply<V>(entries: Map<string, Entry<V>>, { name, version, value }: Delta<V>): void {
  if (value === undefined) entries.delete(name);
  else entries.set(name, { version, value });
}

/** Gives `after` the value objects of `before` where they are equal. Returns how many objects differ. */
function keepEqualValues<V>(before: Map<string, Entry<V>>, after: Map<string, Entry<V>>): number {
  let differences = 0;
  for (const name of before.keys()) if (!after.has(name)) differences++;
  for (const [name, { version, value }] of after) {
    const known = before.get(name);
    if (known && isDeepStrictEqual(known.value, value)) after.set(name, { version, value: known.value });
    else differences++;
  }
  return differences;
}
