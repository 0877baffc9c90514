import type { Records } from './hosts.ts';

/** The records of a whole plan, and those added since. At 20,000 nodes, a copy of all for each join would double its cost. */
export class ExtendedRecords implements Records {
  readonly base: Records;
  readonly added: Records;

  /** `added` must have only new names. */
  constructor(records: Records, added: Records) {
    const earlier = partsOf(records);
    this.base = earlier.base;
    this.added = new Map([...earlier.added, ...added]);
  }

  get size(): number {
    return this.base.size + this.added.size;
  }

  get(name: string): readonly string[] | undefined {
    return this.added.get(name) ?? this.base.get(name);
  }

  has(name: string): boolean {
    return this.get(name) !== undefined;
  }

  keys(): Iterable<string> {
    return [...this.base.keys(), ...this.added.keys()];
  }

  forEach(visit: (addresses: readonly string[], name: string) => void): void {
    this.base.forEach(visit);
    this.added.forEach(visit);
  }

  *[Symbol.iterator](): Iterator<[string, readonly string[]]> {
    yield* this.base;
    yield* this.added;
  }
}

/** Leaves out what cannot differ between the two. */
export function withoutSharedBase(a: Records, b: Records): [Records, Records] {
  const [first, second] = [partsOf(a), partsOf(b)];
  return first.base === second.base ? [first.added, second.added] : [a, b];
}

function partsOf(records: Records): Pick<ExtendedRecords, 'base' | 'added'> {
  return records instanceof ExtendedRecords ? records : { base: records, added: new Map() };
}
