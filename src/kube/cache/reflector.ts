// The watch and the lists run side by side, so that a change never waits for a list. The watch brings changes quickly,
// but only a list shows that none was missed: a watch opens before the missed events arrive, and after a restore of
// etcd it is accepted and stays silent. So every failure calls for a list, and the cache is stale until it is done.
import { addAbortListener } from 'node:events';
import { now, sleep } from '../../lib/time.ts';
import { Trigger } from '../../lib/trigger.ts';
import { Backoff } from '../backoff.ts';
import { ApiError, hasStatus, isTimeout, MalformedReplyError, ShortWatchError } from '../errors.ts';
import type { KubeObject } from '../resources.ts';
import { watchGap } from './gap-watch.ts';
import { Lister, type ListerOptions } from './lister.ts';
import { type Checkpoint, type Delta, type Entry, Store } from './store.ts';

/** A watch that lasted this long was healthy, however it ended. After a shorter one we back off. */
const HEALTHY_WATCH_MS = 10_000;
/** The longest wait between attempts that are expected to fail. */
const EXPECTED_FAILURE_CAP_MS = 30_000;
/** How long the watch gets to deliver what the last leader had already seen. */
const CHECKPOINT_WAIT_MS = 250;

export type RestartReason = 'closed' | 'relisted' | 'expired' | 'silent' | 'refused' | 'malformed' | 'connection';

export interface ReflectorOptions<T extends KubeObject, V> extends ListerOptions<T, V> {
  /** The cache is current again, or for the first time. */
  readonly onCurrent: () => void;
  readonly onRestart: (reason: RestartReason, error?: unknown) => void;
  /** Such failures may last for good, like a 403 on an optional input, and are retried less often. */
  readonly isExpected?: ((error: unknown) => boolean) | undefined;
}

type WatchState =
  /** There is no version to watch from until a list tells its own. */
  | { readonly name: 'AwaitingVersion' }
  | { readonly name: 'Watching' }
  | { readonly name: 'BackingOff'; readonly ms: number; readonly next: WatchState };

const AWAITING_VERSION: WatchState = { name: 'AwaitingVersion' };
const WATCHING: WatchState = { name: 'Watching' };

/** Mirrors a set of objects by listing and watching, through any fault, until its signal aborts. */
export class Reflector<T extends KubeObject, V> {
  readonly #options: ReflectorOptions<T, V>;
  readonly #store = new Store<V>();
  readonly #lister: Lister<T, V>;
  readonly #listeners: (() => void)[] = [];
  /** The watch and the lists share it, so that together they retry no faster than one would. */
  readonly #backoff = new Backoff();
  readonly #listDue = new Trigger();
  readonly #pageRead = new Trigger();
  #state = AWAITING_VERSION;
  /** Ends the current state, to watch from the store's cursor at once. */
  #interrupt = new AbortController();
  /** The cache is current again once a list has begun at `listFrom` or later, and a watch that failed is open. */
  #stale: { since: number; listFrom: number; retryMs: number; error?: unknown } | undefined;
  /** Set from when a watch expires until the next list is done. */
  #gap: AbortController | undefined;
  #watchFailed = false;
  #lastWatchWasShort = false;
  /** Up to when a checkpoint shows that the cache has all that other leaders saw. */
  #checkpointAt: Promise<number> | number = Number.NEGATIVE_INFINITY;

  constructor(options: ReflectorOptions<T, V>) {
    this.#options = options;
    this.#lister = new Lister(options, this.#store, {
      onPage: (version) => {
        if (this.#store.noteListVersion(version) === 'restored') this.#interrupt.abort();
        this.#pageRead.fire();
      },
      onListed: ({ first, corrections }) => {
        this.#gap?.abort();
        this.#gap = undefined;
        // The old watch may be silent, or behind the list. A watch during the first list began with it.
        if (!first || this.#state !== WATCHING) this.#interrupt.abort();
        if (this.#clearStale() || first || corrections > 0) this.#announce();
      },
      onFailure: (error) => this.#failed(error, now()),
    });
  }

  /** Such as "nodes", or "configmaps kube-system/name". */
  get subject(): string {
    const { resource, scope } = this.#options;
    const object = [scope.namespace, scope.name].filter((part) => part !== undefined).join('/');
    return [resource.plural, object, scope.labelSelector && `(${scope.labelSelector})`].filter(Boolean).join(' ');
  }

  get synced(): boolean {
    return this.#lister.listedAt > Number.NEGATIVE_INFINITY;
  }

  /** Whether the cache is known to be current. */
  get current(): boolean {
    return this.synced && !this.#stale;
  }

  /** Since when the cache is not known to be current, or a list has got no page. On the monotonic clock. */
  get staleSince(): number | undefined {
    return this.#stale?.since ?? this.#lister.running?.progressAt;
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
    this.#listeners.push(listener);
  }

  /** Takes in the reply to our own write, so that the next one need not wait for the watch. */
  remember(object: T): void {
    this.#put(object);
  }

  /** Lists the objects again, and returns how many that corrected. The watch goes on meanwhile. */
  refresh(): Promise<number> {
    this.#lister.requireFullList();
    return this.#lister.listSince(now());
  }

  /** Returns when the cache has all that other leaders saw, if they stopped by `othersStoppedBy`. */
  async catchUp(othersStoppedBy: number): Promise<void> {
    if (await this.#hasCaughtUp(othersStoppedBy)) return;
    this.#requireList(othersStoppedBy);
    await this.#lister.listSince(othersStoppedBy);
  }

  /** For the next leader. Undefined where this one has not caught up, and so cannot speak for those before it. */
  async checkpoint(othersStoppedBy: number): Promise<Checkpoint | undefined> {
    return (await this.#hasCaughtUp(othersStoppedBy)) ? this.#store.checkpoint() : undefined;
  }

  /** Spares `catchUp` the wait for a list, if the cache has passed through the last leader's checkpoint. */
  resumeFrom(checkpoint: Checkpoint, othersStoppedBy: number): void {
    const compare = async (): Promise<number> => {
      const deadline = now() + CHECKPOINT_WAIT_MS;
      let reached = this.#store.hasReached(checkpoint);
      if (!reached) {
        while (this.#store.isBehind(checkpoint) && now() < deadline) await sleep(CHECKPOINT_WAIT_MS / 25);
        reached = this.#store.hasReached(checkpoint);
      }
      if (!reached || !this.current) return Number.NEGATIVE_INFINITY;
      // Nobody waits for this list. It finds what both replicas have missed, and reports its own failure.
      this.#lister.listSince(othersStoppedBy).catch(() => undefined);
      return othersStoppedBy;
    };
    this.#checkpointAt = compare();
  }

  async run(): Promise<void> {
    addAbortListener(this.#options.signal, () => {
      this.#interrupt.abort();
      this.#gap?.abort();
    });
    this.#requireList(now());
    await Promise.all([this.#keepWatching(), this.#keepListing()]);
  }

  async #keepWatching(): Promise<void> {
    while (!this.#options.signal.aborted) {
      this.#state = await this.#step(this.#state, this.#interrupt.signal);
      if (!this.#interrupt.signal.aborted) continue;
      this.#interrupt = new AbortController();
      this.#state = WATCHING;
    }
  }

  async #step(state: WatchState, interrupt: AbortSignal): Promise<WatchState> {
    switch (state.name) {
      case 'AwaitingVersion':
        if (this.#store.skipToList()) return WATCHING;
        await this.#pageRead.wait(interrupt);
        return state;
      case 'BackingOff':
        await sleep(state.ms, interrupt);
        return state.next;
      case 'Watching':
        return await this.#watchOnce(interrupt);
    }
  }

  async #watchOnce(interrupt: AbortSignal): Promise<WatchState> {
    const began = now();
    const error = await this.#watch(interrupt).catch((failure: unknown) => failure);
    const healthy = now() - began >= HEALTHY_WATCH_MS;
    if (healthy) this.#backoff.reset();
    // One short watch may have met a server that was just shutting down.
    const short = error instanceof ShortWatchError;
    const failed = short ? this.#lastWatchWasShort : error !== undefined;
    this.#lastWatchWasShort = short;
    if (failed && !interrupt.aborted) return this.#afterFailedWatch(error);
    if (!this.#options.signal.aborted) this.#options.onRestart(interrupt.aborted ? 'relisted' : 'closed');
    return healthy || interrupt.aborted ? WATCHING : { name: 'BackingOff', ms: this.#backoff.next(), next: WATCHING };
  }

  #afterFailedWatch(error: unknown): WatchState {
    const expired = hasStatus(error, 410);
    const ms = this.#retryMs(error);
    this.#watchFailed = true;
    // After a refusal the versions in the cache still hold. After anything else, etcd may have been restored.
    if (!hasStatus(error, 401, 403, 429, 500)) this.#lister.requireFullList();
    // An expired watch goes on from the version of the running list, so that list closes the gap.
    this.#failed(error, (expired ? this.#lister.running?.began : undefined) ?? now());
    if (expired && this.synced && !this.#gap) this.#openGap();
    return { name: 'BackingOff', ms, next: expired ? AWAITING_VERSION : WATCHING };
  }

  #watch(signal: AbortSignal): Promise<void> {
    const { client, resource, scope } = this.#options;
    return client.watch(resource, scope, {
      since: this.#store.cursor,
      signal,
      onOpen: () => {
        this.#watchFailed = false;
        if (this.#clearStale()) this.#announce();
      },
      onEvent: ({ type, object }) => {
        if (type !== 'BOOKMARK') this.#put(object, type === 'DELETED');
        this.#store.advance(object.metadata?.resourceVersion ?? '');
      },
    });
  }

  #openGap(): void {
    this.#gap = new AbortController();
    this.#store.openGap();
    void watchGap(this.#options, this.#gap.signal, (object) => {
      if (this.#store.fillGap(this.#deltaOf(object))) this.#announce();
    });
  }

  async #keepListing(): Promise<void> {
    const { signal } = this.#options;
    while (!signal.aborted) {
      const { listFrom = Number.NEGATIVE_INFINITY, retryMs = 0 } = this.#stale ?? {};
      if (this.#lister.listedAt >= listFrom) {
        await this.#listDue.wait(signal);
      } else {
        if (retryMs > 0) await sleep(retryMs, signal);
        // A failure has been reported by now, and has called for another list.
        await this.#lister.listSince(listFrom).catch(() => undefined);
      }
    }
  }

  #failed(error: unknown, listFrom: number): void {
    if (this.#options.signal.aborted) return;
    this.#requireList(listFrom, { error, retryMs: this.#retryMs(error) });
    this.#options.onRestart(restartReason(error), error);
  }

  #requireList(listFrom: number, failure?: { error: unknown; retryMs: number }): void {
    const stale = this.#stale ?? { since: this.staleSince ?? now(), listFrom, retryMs: 0 };
    this.#stale = { ...stale, ...failure, listFrom: Math.max(stale.listFrom, listFrom) };
    this.#listDue.fire();
  }

  /** Returns whether the cache has just become current. */
  #clearStale(): boolean {
    if (!this.#stale || this.#watchFailed || this.#lister.listedAt < this.#stale.listFrom) return false;
    this.#stale = undefined;
    this.#options.onCurrent();
    return true;
  }

  async #hasCaughtUp(othersStoppedBy: number): Promise<boolean> {
    return Math.max(await this.#checkpointAt, this.#lister.listedAt) >= othersStoppedBy;
  }

  #retryMs(error: unknown): number {
    return this.#backoff.next(error, this.#options.isExpected?.(error) ? EXPECTED_FAILURE_CAP_MS : undefined);
  }

  #put(object: T, deleted = false): void {
    if (this.#store.put(this.#deltaOf(object, deleted)) && this.synced) this.#announce();
  }

  #deltaOf(object: T, deleted = false): Delta<V> {
    const { name = '', resourceVersion: version = '' } = object.metadata ?? {};
    return { name, version, value: deleted ? undefined : this.#options.select(object) };
  }

  #announce(): void {
    for (const listener of this.#listeners) listener();
  }
}

function restartReason(error: unknown): RestartReason {
  if (error instanceof ApiError) return error.status === 410 ? 'expired' : 'refused';
  if (error instanceof MalformedReplyError) return 'malformed';
  return isTimeout(error) ? 'silent' : 'connection';
}
