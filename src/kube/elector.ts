// A Lease does not guarantee fencing. A request that was already on its way may arrive after its sender's term has ended, so each
// write needs a precondition as well. Clocks may differ by any amount, but must run at about the same rate.

import { now, sleep } from '../lib/time.ts';
import { Trigger } from '../lib/trigger.ts';
import { retry, retryAfterMs } from './backoff.ts';
import type { CallOptions, KubeClient } from './client.ts';
import { type AttemptObserver, isStaleWrite } from './errors.ts';
import { acquirableAt, acquired, type ObservedLease, observe, released } from './lease.ts';
import { LEASES, type Lease, type ObjectRef } from './resources.ts';
import { Term } from './term.ts';

const RELEASE_DEADLINE_MS = 2_000;
/** Bounds the requests of a standby, however often the Lease changes. */
const MIN_READ_INTERVAL_MS = 100;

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

  constructor(options: ElectorOptions) {
    this.#options = options;
  }

  /** Tells a standby that the Lease has changed. Without this it still reads it once every retry period. */
  notify(): void {
    if (!this.#term?.isActive()) this.#trigger.fire();
  }

  /** Reads the Lease without competing for it. */
  async read(call: CallOptions): Promise<ObservedLease> {
    return this.#observe(await this.#options.client.get(LEASES, this.#options.ref, call));
  }

  async run(signal: AbortSignal): Promise<void> {
    const { renewDeadlineMs, retryPeriodMs, observer } = this.#options;
    // Half the renew deadline, so that one silent connection does not cost the term.
    const call = { signal, deadlineMs: renewDeadlineMs / 2 };
    while (!signal.aborted) {
      let nextAt = now() + retryPeriodMs;
      let pauseMs = MIN_READ_INTERVAL_MS;
      try {
        nextAt = Math.min(nextAt, await this.#attempt(call));
        observer.succeeded();
      } catch (error) {
        if (signal.aborted) break;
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
    const call = { signal: AbortSignal.timeout(RELEASE_DEADLINE_MS) };
    const attempt = async (): Promise<void> => {
      const { lease, holder } = await this.read(call);
      if (lease && holder === identity) await client.update(LEASES, released(lease, new Date()), call);
    };
    // A renewal that was cut short by the stop may still arrive, and cost us the first attempt.
    if (this.#observed) await retry(attempt, { ...call, attempts: 3, when: isStaleWrite });
  }

  /** Acquires or renews the Lease if it may. Returns when the next attempt is worth making, at the latest. */
  async #attempt(call: CallOptions): Promise<number> {
    const observed = await this.read(call);
    if (observed.holder !== this.#options.identity) this.#term?.end('another replica holds the Lease');
    const acquirable = acquirableAt(observed, this.#options.identity);
    if (now() < acquirable) return acquirable;
    await this.#acquire(observed, call);
    return Number.POSITIVE_INFINITY;
  }

  async #acquire(observed: ObservedLease, call: CallOptions): Promise<void> {
    const { client, renewDeadlineMs, onTerm } = this.#options;
    // Others count from when they see the write, which can only be later than this.
    const sentAt = now();
    const lease = acquired(observed.lease, this.#options, new Date());
    this.#observe(await (observed.lease ? client.update(LEASES, lease, call) : client.create(LEASES, lease, call)));

    if (this.#term?.isActive()) return this.#term.extendTo(sentAt + renewDeadlineMs);
    this.#term = new Term(observed.holder === '' ? observed.observedAt : sentAt);
    this.#term.extendTo(sentAt + renewDeadlineMs);
    onTerm(this.#term);
  }

  #observe(lease: Lease | undefined): ObservedLease {
    this.#observed = observe(this.#observed, lease, now());
    return this.#observed;
  }
}
