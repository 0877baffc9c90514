// A watch brings changes quickly, but it cannot show that none was missed: kube-apiserver serves it from its own cache,
// even when it has lost etcd, or etcd was restored. Only a list can. So every failure calls for a check (check.ts), and
// the cache is stale until that is done. Checks run beside the watch, so that a change never waits for one.
import { addAbortListener, EventEmitter, once } from 'node:events';
import { now, sleep } from '../../lib/time.ts';
import { Trigger } from '../../lib/trigger.ts';
import { Backoff } from '../backoff.ts';
import { type Access, hasStatus, ReplayError, RestoredError, ShortWatchError } from '../errors.ts';
import type { KubeObject } from '../resources.ts';
import { type Mirrored, readAll, readDifferences, toUpdate, watchCacheMatchesEtcd } from './check.ts';
import { type Entry, isNewer, later, Store, type Update } from './store.ts';

/** A watch that lasted this long was healthy, however it ended. After a shorter one we back off. */
const HEALTHY_WATCH_MS = 10_000;
const NEVER = Number.NEGATIVE_INFINITY;

export interface ReflectorOptions<T extends KubeObject, V> extends Mirrored<T, V> {
  /** The cache is current again, or for the first time. */
  readonly onCurrent: () => void;
  /** The server has ended a watch, or we have, after a check. */
  readonly onRestart: (reason: 'closed' | 'relisted') => void;
  readonly onFailure: (error: unknown) => void;
}

type State =
  /** There is no version to watch from. Takes the present one, and leaves all that came before it to a check. */
  | { readonly name: 'Starting' }
  | { readonly name: 'Watching'; readonly since: string }
  /** A watch has ended. Goes on from where it was, and meanwhile asks whether the server still has etcd, at that version. */
  | { readonly name: 'Resuming' }
  | { readonly name: 'BackingOff'; readonly until: number };

/** Mirrors a set of objects by listing and watching, through any fault, until its signal aborts. */
export class Reflector<T extends KubeObject, V> {
  readonly #options: ReflectorOptions<T, V>;
  readonly #store = new Store<V>();
  readonly #events = new EventEmitter<{ change: []; checked: [] }>().setMaxListeners(0);
  /** The watch and the checks share it, so that together they retry no faster than one would. */
  readonly #backoff = new Backoff();
  #retryAt = NEVER;
  #stale: { since: number; error?: unknown } | undefined;

  /** The watch has delivered everything up to this version. */
  #cursor: string | undefined;
  /** Ends the open watch. */
  #interrupt = new AbortController();
  #watchFailed = false;
  #lastWatchWasShort = false;
  /** From a restore of etcd until the server's watch cache is seen to be right. */
  #doubtsServer = false;

  readonly #checkWanted = new Trigger();
  /** A check must begin at this time or later. */
  #checkDueAt = NEVER;
  /** When the last complete check began. */
  #checkedAt = NEVER;
  /** How many objects all checks have corrected. */
  #corrections = 0;
  /** When the running check last got an object. */
  #progressAt: number | undefined;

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
    return this.#checkedAt > NEVER;
  }

  /** Whether the cache is known to be current. */
  get current(): boolean {
    return this.synced && !this.#stale;
  }

  /** Since when the cache is not known to be current, or a check has got no further. On the monotonic clock. */
  get staleSince(): number | undefined {
    return this.#stale?.since ?? this.#progressAt;
  }

  /** The last failure since the cache was current. */
  get lastError(): unknown {
    return this.#stale?.error;
  }

  get entries(): ReadonlyMap<string, Entry<V>> {
    return this.#store.entries;
  }

  get values(): readonly V[] {
    return this.#store.values;
  }

  /** The object, where the scope names one. */
  get only(): Entry<V> | undefined {
    return this.entries.get(this.#options.scope.name ?? '');
  }

  /** Calls `listener` when a kept value changes, and when the cache becomes current. */
  onChange(listener: () => void): void {
    this.#events.on('change', listener);
  }

  /** Takes in the reply to our own write, so that the next one need not wait for the watch. */
  remember(object: T): void {
    this.#put(toUpdate(object, this.#options.select(object)));
  }

  /** Checks the cache now, and returns how many objects that corrected. */
  async refresh(): Promise<number> {
    const before = this.#corrections;
    await this.catchUp(now());
    return this.#corrections - before;
  }

  /** Returns when the cache has all that happened before `time`. It outwaits failures, and rejects only on a stop. */
  async catchUp(time: number): Promise<void> {
    this.#requireCheck(time);
    while (this.#checkedAt < time) await once(this.#events, 'checked', { signal: this.#options.signal });
  }

  async run(): Promise<void> {
    addAbortListener(this.#options.signal, () => this.#interrupt.abort());
    this.#stale = { since: now() };
    await Promise.all([this.#keepWatching(), this.#keepChecking()]);
  }

  async #keepWatching(): Promise<void> {
    let state: State = { name: 'Starting' };
    while (!this.#options.signal.aborted) {
      try {
        state = await this.#step(state);
      } catch (error) {
        this.#watchFailed = true;
        this.#failed(error);
        // After an expiry, it is Starting that calls for the check.
        if (state.name === 'Watching' && hasStatus(error, 410)) this.#cursor = undefined;
        else this.#requireCheck(now());
        state = { name: 'BackingOff', until: this.#retryAt };
      }
    }
  }

  async #step(state: State): Promise<State> {
    const { client, resource, scope, signal } = this.#options;
    switch (state.name) {
      case 'Starting': {
        const version = await client.cachedVersion(resource, scope, { signal });
        const isAhead = !(await client.etcdHasReached(resource, scope, version, { signal }));
        this.#doubtsServer = isAhead || (this.#doubtsServer && !(await watchCacheMatchesEtcd(this.#options)));
        if (this.#doubtsServer) throw new ReplayError(this.#access);
        this.#store.reached(version);
        this.#cursor = version;
        this.#requireCheck(now());
        return { name: 'Watching', since: version };
      }
      case 'Watching':
        return await this.#watch(state.since);
      case 'Resuming':
        if (this.#cursor === undefined) return { name: 'Starting' };
        void this.#probe(this.#interrupt.signal);
        return { name: 'Watching', since: this.#cursor };
      case 'BackingOff':
        await sleep(state.until - now(), signal);
        return { name: 'Resuming' };
    }
  }

  async #watch(since: string): Promise<State> {
    const { client, resource, scope, select, onRestart } = this.#options;
    const { signal } = this.#interrupt;
    const began = now();
    const watching = client.watch(resource, scope, {
      since,
      signal,
      onOpen: () => {
        this.#watchFailed = false;
        if (this.#clearStale()) this.#events.emit('change');
      },
      onEvent: ({ type, object }) => {
        if (type !== 'BOOKMARK') this.#put(toUpdate(object, type === 'DELETED' ? undefined : select(object)));
        this.#advance(object.metadata?.resourceVersion ?? '');
      },
    });
    const error = await watching.catch((failure: unknown) => failure);
    const healthy = now() - began >= HEALTHY_WATCH_MS;
    if (healthy) this.#backoff.reset();
    // One short watch may have met a server that was just shutting down.
    const short = error instanceof ShortWatchError;
    const failed = short ? this.#lastWatchWasShort : error !== undefined;
    this.#lastWatchWasShort = short;
    if (failed && !signal.aborted) throw error;
    onRestart(signal.aborted ? 'relisted' : 'closed');
    return healthy || signal.aborted
      ? { name: 'Resuming' }
      : { name: 'BackingOff', until: now() + this.#backoff.next() };
  }

  async #probe(signal: AbortSignal): Promise<void> {
    const { client, resource, scope } = this.#options;
    const began = now();
    try {
      if (!(await client.etcdHasReached(resource, scope, this.#store.latestVersion, { signal }))) this.#restored();
    } catch (error) {
      if (signal.aborted && !(error instanceof RestoredError)) return;
      this.#failed(error, began);
      this.#requireCheck(now());
    }
  }

  async #keepChecking(): Promise<void> {
    const { signal } = this.#options;
    while (!signal.aborted) {
      if (this.#checkedAt >= this.#checkDueAt) {
        await this.#checkWanted.wait(signal);
      } else {
        if (this.#retryAt > now()) await sleep(this.#retryAt - now(), signal);
        await this.#check().catch((error: unknown) => this.#failed(error));
        this.#progressAt = undefined;
      }
    }
  }

  async #check(): Promise<void> {
    const began = now();
    const first = !this.synced;
    const onProgress = (): void => {
      this.#progressAt = now();
    };
    onProgress();
    const known = this.#store.latestVersion;
    const listing = first
      ? await readAll(this.#options, onProgress)
      : await readDifferences(this.#options, this.#store, onProgress);
    if (isNewer(known, listing.version)) this.#restored();
    const differences = this.#store.putList(listing);
    this.#checkedAt = began;
    this.#advance(listing.version);
    if (!first) {
      this.#corrections += differences;
      // The open watch may be silent, or far behind the list.
      this.#endWatch();
    }
    if (this.#clearStale() || first || differences > 0) this.#events.emit('change');
    this.#events.emit('checked');
  }

  /** etcd is behind a version that we have seen. */
  #restored(): never {
    this.#store.forgetVersions();
    this.#doubtsServer = true;
    this.#cursor = undefined;
    this.#endWatch();
    throw new RestoredError(this.#access);
  }

  get #access(): Access {
    return { ...this.#options.scope, verb: 'watch', resource: this.#options.resource };
  }

  #advance(version: string): void {
    this.#store.reached(version);
    this.#cursor &&= later(this.#cursor, version);
  }

  #endWatch(): void {
    this.#interrupt.abort();
    if (!this.#options.signal.aborted) this.#interrupt = new AbortController();
  }

  #requireCheck(time: number): void {
    this.#checkDueAt = Math.max(this.#checkDueAt, time);
    this.#checkWanted.fire();
  }

  #failed(error: unknown, since = now()): void {
    if (this.#options.signal.aborted) return;
    this.#stale = { since: Math.min(since, this.staleSince ?? since), error };
    this.#retryAt = now() + this.#backoff.next(error);
    this.#options.onFailure(error);
  }

  /** Returns whether the cache has just become current. */
  #clearStale(): boolean {
    if (!this.#stale || this.#watchFailed || this.#checkedAt < this.#checkDueAt) return false;
    this.#stale = undefined;
    this.#options.onCurrent();
    return true;
  }

  #put(update: Update<V>): void {
    if (this.#store.put(update) && this.synced) this.#events.emit('change');
  }
}
