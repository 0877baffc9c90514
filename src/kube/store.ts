import { isDeepStrictEqual } from 'node:util';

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

/**
 * The cache behind a reflector. Watch events, lists and the replies to our own writes reach it out of order,
 * and it never lets an object move back in time: that would bring a deleted node back.
 */
export class Store<V> {
  #entries = new Map<string, Entry<V>>();
  #cursor = '';
  /** What was learned while the current list was being read. */
  #duringList: { changes: Map<string, Delta<V>>; cursor: string } | undefined;

  /** The version to watch from. */
  get cursor(): string {
    return this.#cursor;
  }

  get entries(): ReadonlyMap<string, Entry<V>> {
    return this.#entries;
  }

  /** Takes in a change, unless something later is known. Returns whether the value differs: if not, it keeps its identity. */
  put(change: Delta<V>): boolean {
    const { name, version, value } = change;
    const known = this.#entries.get(name);
    if (!isNewer(version, this.#cursor) || (known && !isNewer(version, known.version))) return false;
    this.#duringList?.changes.set(name, change);
    const same = isDeepStrictEqual(known?.value, value);
    apply(this.#entries, same ? { name, version, value: known?.value } : change);
    return !same;
  }

  /** Notes that the watch has delivered everything up to `version`. */
  advance(version: string): void {
    if (!isNewer(version, this.#cursor)) return;
    this.#cursor = version;
    if (this.#duringList) this.#duringList.cursor = version;
  }

  beginList(): void {
    this.#duringList = { changes: new Map(), cursor: '' };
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
    this.#cursor = isNewer(watched, version) ? watched : version;
    this.#duringList = undefined;
    return differences;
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
