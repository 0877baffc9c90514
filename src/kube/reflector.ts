import { addAbortListener } from 'node:events';
import { DeadlineError, now, sleep } from '../lib/time.ts';
import { Backoff } from './backoff.ts';
import type { KubeClient } from './client.ts';
import { ApiError, MalformedReplyError } from './errors.ts';
import type { KubeObject, Resource, Scope } from './resources.ts';
import { type Entry, type Listing, Store } from './store.ts';

/** A watch that lasted this long was healthy, however it ended. After a shorter one we back off. */
const HEALTHY_WATCH_MS = 10_000;

export type RestartReason = 'closed' | 'relisted' | 'expired' | 'silent' | 'refused' | 'malformed' | 'connection';

export interface ReflectorOptions<T extends KubeObject, V> {
  readonly client: KubeClient;
  readonly resource: Resource<T>;
  /** Objects are keyed by name, so this must not span namespaces. */
  readonly scope: Scope;
  /** Cuts an object down to what is kept. Only a change to that is announced. */
  readonly select: (object: T) => V;
  readonly signal: AbortSignal;
  readonly onOpen: () => void;
  readonly onRestart: (reason: RestartReason, error?: unknown) => void;
}

type State = { name: 'Listing'; notBefore: number } | { name: 'Watching' } | { name: 'BackingOff'; error: unknown };

/** Mirrors a set of objects by listing and watching, through any fault, until its signal aborts. */
export class Reflector<T extends KubeObject, V> {
  readonly #options: ReflectorOptions<T, V>;
  readonly #store = new Store<V>();
  readonly #listeners: (() => void)[] = [];
  readonly #backoff = new Backoff();
  /** When the last complete list began. */
  #listedAt = Number.NEGATIVE_INFINITY;
  #listing: Promise<number> | undefined;
  /** Ends the current watch. */
  #interrupt = new AbortController();
  #failure: { since: number; error: unknown } | undefined;

  constructor(options: ReflectorOptions<T, V>) {
    this.#options = options;
  }

  /** Such as "nodes", or "configmaps kube-system/name". */
  get subject(): string {
    const { resource, scope } = this.#options;
    const object = [scope.namespace, scope.name].filter((part) => part !== undefined).join('/');
    return [resource.plural, object, scope.labelSelector && `(${scope.labelSelector})`].filter(Boolean).join(' ');
  }

  get synced(): boolean {
    return this.#listedAt > Number.NEGATIVE_INFINITY;
  }

  get readable(): boolean {
    return this.synced && !this.#failure;
  }

  /** Since when the cache is not known to be current, on the monotonic clock. */
  get staleSince(): number | undefined {
    return this.#failure?.since;
  }

  get lastError(): unknown {
    return this.#failure?.error;
  }

  get entries(): ReadonlyMap<string, Entry<V>> {
    return this.#store.entries;
  }

  /** The object, where the scope names one. */
  get only(): Entry<V> | undefined {
    return this.entries.get(this.#options.scope.name ?? '');
  }

  /** Calls `listener` when a kept value changes, and when the objects become readable. */
  onChange(listener: () => void): void {
    this.#listeners.push(listener);
  }

  /** Takes in the reply to our own write, so that the next one need not wait for the watch. */
  remember(object: T): void {
    this.#put(object);
  }

  /**
   * Makes sure that the cache rests on a list which began at `notBefore` or later. The watch goes on meanwhile.
   * Returns how many objects the list corrected.
   */
  refresh(notBefore: number = now()): Promise<number> {
    return this.#listSince(notBefore, () => this.#read());
  }

  /** Like `refresh`, but several times faster where the watch has kept up: then the versions alone prove it. */
  async catchUp(notBefore: number): Promise<void> {
    await this.#listSince(notBefore, async () => this.#store.fillIn(await this.#read(true)) ?? this.#read());
  }

  async run(): Promise<void> {
    const { signal } = this.#options;
    addAbortListener(signal, () => this.#interrupt.abort());
    let state: State = { name: 'Listing', notBefore: now() };
    while (!signal.aborted) state = await this.#step(state).catch((error: unknown) => this.#failed(error));
  }

  async #step(state: State): Promise<State> {
    if (state.name === 'Listing') {
      await this.refresh(state.notBefore);
      return { name: 'Watching' };
    }
    if (state.name === 'BackingOff') {
      const notBefore = now();
      await sleep(this.#backoff.next(state.error), this.#options.signal);
      // After a failure, only a list shows that we are current: a watch opens before the missed events arrive,
      // and after a restore of etcd it stays silent.
      return state.error ? { name: 'Listing', notBefore } : { name: 'Watching' };
    }
    const began = now();
    this.#interrupt = new AbortController();
    try {
      await this.#watch(this.#interrupt.signal);
    } catch (error) {
      if (!this.#interrupt.signal.aborted) throw error;
    } finally {
      if (now() - began >= HEALTHY_WATCH_MS) this.#backoff.reset();
    }
    const { aborted } = this.#interrupt.signal;
    this.#options.onRestart(aborted ? 'relisted' : 'closed');
    return aborted || now() - began >= HEALTHY_WATCH_MS ? state : { name: 'BackingOff', error: undefined };
  }

  #failed(error: unknown): State {
    if (!this.#options.signal.aborted) this.#options.onRestart(restartReason(error), error);
    this.#failure = { since: this.staleSince ?? now(), error };
    return { name: 'BackingOff', error };
  }

  async #listSince(notBefore: number, read: () => Promise<Listing<V>>): Promise<number> {
    let corrections = 0;
    while (this.#listedAt < notBefore) {
      this.#listing ??= this.#list(read).finally(() => {
        this.#listing = undefined;
      });
      corrections += await this.#listing;
    }
    return corrections;
  }

  async #list(read: () => Promise<Listing<V>>): Promise<number> {
    const began = now();
    this.#store.beginList();
    try {
      const corrections = this.#store.finishList(await read());
      const first = !this.synced;
      this.#listedAt = began;
      // The old watch may be silent, or behind the list.
      this.#interrupt.abort();
      if (first || corrections > 0) this.#announce();
      return first ? 0 : corrections;
    } finally {
      this.#store.abandonList();
    }
  }

  async #read(metadataOnly = false): Promise<Listing<V>> {
    const { client, resource, scope, select, signal } = this.#options;
    const entries = new Map<string, Entry<V>>();
    const visit = (object: T): void => {
      const { name = '', resourceVersion: version = '' } = object.metadata ?? {};
      entries.set(name, { version, value: metadataOnly ? (undefined as V) : select(object) });
    };
    return { entries, version: await client.list(resource, scope, visit, { signal, metadataOnly }) };
  }

  #watch(signal: AbortSignal): Promise<void> {
    const { client, resource, scope, onOpen } = this.#options;
    return client.watch(resource, scope, {
      since: this.#store.cursor,
      signal,
      onOpen: () => {
        onOpen();
        if (!this.#failure) return;
        this.#failure = undefined;
        this.#announce();
      },
      onEvent: ({ type, object }) => {
        if (type !== 'BOOKMARK') this.#put(object, type === 'DELETED');
        this.#store.advance(object.metadata?.resourceVersion ?? '');
      },
    });
  }

  #put(object: T, deleted = false): void {
    const { name = '', resourceVersion: version = '' } = object.metadata ?? {};
    if (this.#store.put({ name, version, value: deleted ? undefined : this.#options.select(object) })) this.#announce();
  }

  #announce(): void {
    for (const listener of this.#listeners) listener();
  }
}

function restartReason(failure: unknown): RestartReason {
  if (failure instanceof ApiError) return failure.status === 410 ? 'expired' : 'refused';
  if (failure instanceof MalformedReplyError) return 'malformed';
  return failure instanceof Error && failure.cause instanceof DeadlineError ? 'silent' : 'connection';
}
