// A Lease does not guarantee fencing. A request that was already on its way may arrive after its sender's term has ended, so each
// write needs a precondition as well. Clocks may differ by any amount, but must run at about the same rate.

import { ExpectedError } from '../../lib/errors.ts';
import { now, sleep } from '../../lib/time.ts';
import { Trigger } from '../../lib/trigger.ts';
import { retry, retryAfterMs } from '../backoff.ts';
import type { CallOptions, KubeClient } from '../client.ts';
import { type AttemptObserver, isStaleWrite, isTimeout } from '../errors.ts';
import { DEFAULT_DEADLINE_MS } from '../http/transport.ts';
import { LEASES, type Lease, type ObjectRef } from '../resources.ts';
import { acquirableAt, acquired, type ObservedLease, observe, released } from './lease.ts';
import { Term } from './term.ts';

const RELEASE_DEADLINE_MS = 2_000;
/** Bounds the requests of a standby, however often the Lease changes. */
const MIN_READ_INTERVAL_MS = 100;
/** A term must last from sending one renewal to the reply to the next, with some margin. */
const ROUND_TRIPS_PER_TERM = 2.5;
/** How much of the time from the renew deadline to the Lease's end a term may take. The rest allows for clock drift. */
const SPARE_TIME_SHARE = 0.8;
const TOO_SLOW = 'the API server is so slow that a term ends before its renewal. Raise --leader-elect-lease-duration';

export interface ElectorOptions {
  readonly client: KubeClient;
  readonly ref: ObjectRef;
  readonly identity: string;
  readonly durationMs: number;
  readonly renewDeadlineMs: number;
  readonly retryPeriodMs: number;
  readonly onTerm: (term: Term) => void;
  readonly observer: AttemptObserver;
}

/** Competes for a Lease for as long as it runs: a leader that loses it becomes a standby again. */
export class Elector {
  readonly #options: ElectorOptions;
  readonly #trigger = new Trigger();
  #observed: ObservedLease | undefined;
  #term: Term | undefined;
  /** Outlives a term, for as long as the Lease does not change hands. */
  #othersStoppedBy: number | undefined;
  /** Of the last request that succeeded. */
  #latencyMs = 0;
  #timedOut = false;

  constructor(options: ElectorOptions) {
    this.#options = options;
  }

  /** Tells a standby that the Lease has changed. Without this it still reads it once every retry period. */
  notify(): void {
    if (!this.#term?.isActive()) this.#trigger.fire();
  }

  /** Reads the Lease without competing for it. */
  read(call: CallOptions): Promise<ObservedLease> {
    return this.#observe(this.#options.client.get(LEASES, this.#options.ref, call));
  }

  async run(signal: AbortSignal): Promise<void> {
    const { retryPeriodMs, observer } = this.#options;
    while (!signal.aborted) {
      let nextAt = now() + retryPeriodMs;
      let pauseMs = MIN_READ_INTERVAL_MS;
      try {
        nextAt = Math.min(nextAt, await this.#attempt({ signal, deadlineMs: this.#deadlineMs() }));
        this.#timedOut = false;
        if (2 * this.#latencyMs > this.#termMs()) observer.failed(new ExpectedError(TOO_SLOW));
        else observer.succeeded();
      } catch (error) {
        if (signal.aborted) break;
        this.#timedOut = isTimeout(error);
        // Losing a race is not a failure.
        if (!isStaleWrite(error)) observer.failed(error);
        pauseMs = Math.max(pauseMs, retryAfterMs(error));
      }
      await sleep(pauseMs, signal);
      await this.#trigger.wait(signal, nextAt - now());
    }
    this.#term?.end('the controller is stopping');
  }

  /** Hands the Lease over at once. Call it only when all work under the Lease has stopped. */
  async release(): Promise<void> {
    const { client, identity } = this.#options;
    const deadlineMs = Math.min(RELEASE_DEADLINE_MS + 2 * this.#latencyMs, DEFAULT_DEADLINE_MS);
    const call = { signal: AbortSignal.timeout(Math.ceil(deadlineMs)) };
    const attempt = async (): Promise<void> => {
      // A renewal that the stop cut short may have arrived, or may still arrive and cost us an attempt.
      const { lease, holder } = await this.read(call);
      if (lease && holder === identity) await client.update(LEASES, released(lease, new Date()), call);
    };
    if (this.#observed) await retry(attempt, { ...call, attempts: 3, when: isStaleWrite });
  }

  /** Half the renew deadline, so that one silent connection does not cost the term. A slow server gets longer. */
  #deadlineMs(): number {
    const usualMs = this.#options.renewDeadlineMs / 2;
    const slow = this.#timedOut || this.#latencyMs > usualMs / 2;
    return slow ? Math.max(usualMs, DEFAULT_DEADLINE_MS) : usualMs;
  }

  /** Acquires or renews the Lease if it may. Returns when the next attempt is worth making, at the latest. */
  async #attempt(call: CallOptions): Promise<number> {
    const { identity } = this.#options;
    if (this.#observed?.holder === identity) {
      try {
        // A renewal needs no read: its precondition fails if the Lease is not as we left it.
        await this.#acquire(this.#observed, call);
        return Number.POSITIVE_INFINITY;
      } catch (error) {
        if (!isStaleWrite(error)) throw error;
      }
    }
    const observed = await this.read(call);
    if (observed.holder !== identity) this.#term?.end('another replica holds the Lease');
    const acquirable = acquirableAt(observed, identity);
    if (now() < acquirable) return acquirable;
    await this.#acquire(observed, call);
    return Number.POSITIVE_INFINITY;
  }

  /**
   * A slow server gets more than the renew deadline, but never a longer Lease: client-go up to 0.26 ignores the duration
   * in the Lease, and takes over after its own.
   */
  #termMs(): number {
    const { renewDeadlineMs, durationMs } = this.#options;
    const longestMs = renewDeadlineMs + SPARE_TIME_SHARE * (durationMs - renewDeadlineMs);
    return Math.max(renewDeadlineMs, Math.min(ROUND_TRIPS_PER_TERM * this.#latencyMs, longestMs));
  }

  async #acquire(observed: ObservedLease, call: CallOptions): Promise<void> {
    const { client, onTerm } = this.#options;
    // Others count from when they see the write, which can only be later than this.
    const sentAt = now();
    const endsAt = sentAt + this.#termMs();
    const othersStoppedBy = this.#othersStoppedBy ?? (observed.holder === '' ? observed.observedAt : sentAt);
    // The write may arrive even if its reply does not.
    this.#othersStoppedBy = othersStoppedBy;
    const lease = acquired(observed.lease, this.#options, new Date());
    await this.#observe(observed.lease ? client.update(LEASES, lease, call) : client.create(LEASES, lease, call));

    if (this.#term?.isActive()) return this.#term.extendTo(endsAt);
    if (now() >= endsAt) return;
    this.#term = new Term(othersStoppedBy);
    this.#term.extendTo(endsAt);
    onTerm(this.#term);
  }

  async #observe(request: Promise<Lease | undefined>): Promise<ObservedLease> {
    const { identity, durationMs } = this.#options;
    const sentAt = now();
    const lease = await request;
    this.#latencyMs = Math.min(now() - sentAt, DEFAULT_DEADLINE_MS);
    if (lease?.spec?.holderIdentity !== identity) this.#othersStoppedBy = undefined;
    this.#observed = observe(this.#observed, lease, now(), durationMs);
    return this.#observed;
  }
}
