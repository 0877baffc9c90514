import { now } from '../../lib/time.ts';
import type { KubeClient } from '../client.ts';
import type { KubeObject, Resource, Scope } from '../resources.ts';
import type { Entry, Listing, Store } from './store.ts';

export interface ListerOptions<T extends KubeObject, V> {
  readonly client: KubeClient;
  readonly resource: Resource<T>;
  /** Objects are keyed by name, so this must not span namespaces. */
  readonly scope: Scope;
  /** Cuts an object down to what is kept. Only a change to that is announced. */
  readonly select: (object: T) => V;
  readonly signal: AbortSignal;
}

export interface ListObserver {
  /** A list of several pages has told its version. */
  onPage(version: string): void;
  onListed(result: { first: boolean; corrections: number }): void;
  onFailure(error: unknown): void;
}

/** Fills a store from lists, one at a time, however many callers want one. */
export class Lister<T extends KubeObject, V> {
  readonly #options: ListerOptions<T, V>;
  readonly #store: Store<V>;
  readonly #observer: ListObserver;
  #listedAt = Number.NEGATIVE_INFINITY;
  /** A list that begins before this may not trust the versions in the store. */
  #fullListDueAt = Number.NEGATIVE_INFINITY;
  #running: { began: number; progressAt: number } | undefined;
  #result: Promise<number> | undefined;

  constructor(options: ListerOptions<T, V>, store: Store<V>, observer: ListObserver) {
    this.#options = options;
    this.#store = store;
    this.#observer = observer;
  }

  /** When the last complete list began. */
  get listedAt(): number {
    return this.#listedAt;
  }

  /** When the running list began, and when it last got a page. */
  get running(): Readonly<{ began: number; progressAt: number }> | undefined {
    return this.#running;
  }

  /** Makes the next list read whole objects. Others read the metadata, a tenth of a Node, and compare the versions. */
  requireFullList(): void {
    this.#fullListDueAt = now();
  }

  /** Returns when a list that began at `notBefore` or later is in the store, with how many objects it corrected. */
  async listSince(notBefore: number): Promise<number> {
    let corrections = 0;
    while (this.#listedAt < notBefore) {
      this.#result ??= this.#list().finally(() => {
        this.#result = undefined;
      });
      corrections += await this.#result;
    }
    return corrections;
  }

  async #list(): Promise<number> {
    const began = now();
    const first = this.#listedAt === Number.NEGATIVE_INFINITY;
    this.#running = { began, progressAt: began };
    this.#store.beginList();
    let listing: Listing<V> | undefined;
    try {
      if (this.#fullListDueAt < this.#listedAt) listing = this.#store.fillIn(await this.#read(() => null, true));
      listing ??= await this.#read(this.#options.select, false);
    } catch (error) {
      this.#store.abandonList();
      this.#observer.onFailure(error);
      throw error;
    } finally {
      this.#running = undefined;
    }
    const differences = this.#store.finishList(listing);
    const corrections = first ? 0 : differences;
    this.#listedAt = began;
    this.#observer.onListed({ first, corrections });
    return corrections;
  }

  async #read<Value>(select: (object: T) => Value, metadataOnly: boolean): Promise<Listing<Value>> {
    const { client, resource, scope, signal } = this.#options;
    const toEntry = (object: T): [string, Entry<Value>] => {
      const { name = '', resourceVersion: version = '' } = object.metadata ?? {};
      return [name, { version, value: select(object) }];
    };
    const onPage = (version: string): void => {
      if (this.#running) this.#running.progressAt = now();
      this.#observer.onPage(version);
    };
    const { items, version } = await client.list(resource, scope, toEntry, { signal, metadataOnly, onPage });
    return { entries: new Map(items), version };
  }
}
