import { isDeepStrictEqual } from 'node:util';

/** The version of an empty etcd. It is older than any object, and as a precondition it always fails. */
const FORGOTTEN = '1';

/** Tells one state of an object from another. */
export interface Stamp {
  readonly version: string;
  /** A restored etcd gives out the same versions again, but at another time. */
  readonly writtenAt: string;
}

export interface Entry<V> extends Stamp {
  readonly value: V;
}

/** What one object was when the cluster was at `asOf`. With no entry, it did not exist. */
export interface Update<V> {
  readonly name: string;
  readonly entry: Entry<V> | undefined;
  readonly asOf: string;
}

/** The names of all the objects at one version, and those of them that were read in full. */
export interface Listing<V> {
  readonly version: string;
  readonly names: ReadonlySet<string>;
  readonly updates: readonly Update<V>[];
}

/**
 * The cache behind a reflector. Watch events, lists and the replies to our own writes reach it out of order,
 * and it never lets an object move back in time: that would bring a deleted node back.
 */
export class Store<V> {
  readonly #entries = new Map<string, Entry<V>>();
  /** When objects were deleted, until a list has confirmed it. */
  readonly #deletions = new Map<string, string>();
  #values: readonly V[] | undefined;
  /** The values of objects that are new since `#values` was made. */
  #added: V[] = [];
  #listVersion = '';
  #latestVersion = '';

  get entries(): ReadonlyMap<string, Entry<V>> {
    return this.#entries;
  }

  /** In the order of `entries`. It is the same array until a value changes. */
  get values(): readonly V[] {
    if (this.#added.length > 0) this.#values = this.#values?.concat(this.#added.splice(0));
    this.#values ??= Array.from(this.#entries.values(), ({ value }) => value);
    return this.#values;
  }

  /** The cluster has reached at least this version. */
  get latestVersion(): string {
    return this.#latestVersion;
  }

  reached(version: string): void {
    this.#latestVersion = later(this.#latestVersion, version);
  }

  /** Takes in an update, unless something later is known. Returns whether the value differs: if not, it keeps its identity. */
  put({ name, entry, asOf }: Update<V>): boolean {
    if (this.#knowsLater(name, asOf)) return false;
    this.reached(asOf);
    const known = this.#entries.get(name);
    const differs = !isDeepStrictEqual(known?.value, entry?.value);
    if (entry && !known && this.#values) this.#added.push(entry.value);
    else if (differs) [this.#values, this.#added] = [undefined, []];
    if (entry) {
      this.#entries.set(name, known && !differs ? { ...entry, value: known.value } : entry);
      this.#deletions.delete(name);
    } else {
      this.#entries.delete(name);
      this.#deletions.set(name, asOf);
    }
    return differs;
  }

  /** Whether a list at `asOf`, in which the object has this stamp, shows a change that the cache has missed. */
  hasMissed(name: string, { version, writtenAt }: Stamp, asOf: string): boolean {
    const known = this.#entries.get(name);
    return (known?.version !== version || known.writtenAt !== writtenAt) && !this.#knowsLater(name, asOf);
  }

  /** Takes in a whole list, and keeps whatever happened after it was taken. Returns how many values differ now. */
  putList({ version, names, updates }: Listing<V>): number {
    const gone = [...this.#entries.keys()].filter((name) => !names.has(name));
    let differences = 0;
    for (const name of gone) if (this.put({ name, entry: undefined, asOf: version })) differences++;
    for (const update of updates) if (this.put(update)) differences++;
    for (const [name, deletedAt] of this.#deletions) if (!isNewer(deletedAt, version)) this.#deletions.delete(name);
    this.#listVersion = version;
    this.reached(version);
    return differences;
  }

  /** After a restore of etcd. The values stay until a list replaces them, but any update now counts as later. */
  forgetVersions(): void {
    for (const [name, entry] of this.#entries) this.#entries.set(name, { ...entry, version: FORGOTTEN });
    this.#deletions.clear();
    this.#listVersion = '';
    this.#latestVersion = '';
  }

  #knowsLater(name: string, asOf: string): boolean {
    const known = this.#entries.get(name)?.version ?? this.#deletions.get(name) ?? '';
    return isNewer(later(known, this.#listVersion), asOf);
  }
}

/** The versions of one built-in resource are decimal numbers, which may be too large for a double. */
export function isNewer(version: string, other: string): boolean {
  return version.length === other.length ? version > other : version.length > other.length;
}

export function later(version: string, other: string): string {
  return isNewer(version, other) ? version : other;
}
