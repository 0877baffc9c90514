// A Lease is no fence. A request that was already on its way may land after its sender's term has ended, so each
// write needs a precondition as well. Clocks may differ by any amount, but must run at about the same rate.

import { now, sleep } from '../lib/time.ts';
import { Trigger } from '../lib/trigger.ts';
import { retryAfterMs } from './backoff.ts';
import type { KubeClient } from './client.ts';
import { type AttemptObserver, isStaleWrite } from './errors.ts';
import { claimableAt, claimed, released, type Sighting, sight } from './lease.ts';
import { LEASES, type Lease, type ObjectRef } from './resources.ts';
import { Term } from './term.ts';
import type { CallOptions } from './transport.ts';

const RELEASE_DEADLINE_MS = 2_000;
/** Bounds the requests of a standby, however often the Lease changes. */
const MIN_LOOK_INTERVAL_MS = 100;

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
  #seen: Sighting | undefined;
  #term: Term | undefined;

  constructor(options: ElectorOptions) {
    this.#options = options;
  }

  /** Tells a standby that the Lease has changed. Without this it still looks once every retry period. */
  notify(): void {
    if (!this.#term?.holds()) this.#trigger.fire();
  }

  /** Reads the Lease without competing for it. */
  async look(call: CallOptions): Promise<Sighting> {
    return this.#see(await this.#options.client.get(LEASES, this.#options.ref, call));
  }

  async run(signal: AbortSignal): Promise<void> {
    const { renewDeadlineMs, retryPeriodMs, observer } = this.#options;
    // Half the renew deadline, so that one silent connection does not cost the term.
    const call = { signal, deadlineMs: renewDeadlineMs / 2 };
    while (!signal.aborted) {
      let nextAt = now() + retryPeriodMs;
      let restMs = MIN_LOOK_INTERVAL_MS;
      try {
        nextAt = Math.min(nextAt, await this.#attempt(call));
        observer.succeeded();
      } catch (error) {
        if (signal.aborted) break;
        // Losing a race is no fault.
        if (!isStaleWrite(error)) observer.failed(error);
        restMs = Math.max(restMs, retryAfterMs(error));
      }
      await sleep(restMs, signal);
      await this.#trigger.wait(signal, nextAt - now());
    }
    this.#term?.end('the controller is stopping');
  }

  /** Hands the Lease over at once. Call it only when all work under the Lease has stopped. */
  async release(): Promise<void> {
    const { client, identity } = this.#options;
    const call = { signal: AbortSignal.timeout(RELEASE_DEADLINE_MS) };
    // A renewal that was cut short by the stop may still land, and cost us the first try.
    for (let triesLeft = 2; this.#seen; triesLeft--) {
      const { lease, holder } = await this.look(call);
      if (!lease || holder !== identity) return;
      try {
        await client.update(LEASES, released(lease, new Date()), call);
        return;
      } catch (error) {
        if (triesLeft === 0 || !isStaleWrite(error)) throw error;
      }
    }
  }

  /** Acquires or renews the Lease if it may. Returns when the next attempt is worth making, at the latest. */
  async #attempt(call: CallOptions): Promise<number> {
    const seen = await this.look(call);
    if (seen.holder !== this.#options.identity) this.#term?.end('another replica holds the Lease');
    const claimable = claimableAt(seen, this.#options.identity);
    if (now() < claimable) return claimable;
    await this.#claim(seen, call);
    return Number.POSITIVE_INFINITY;
  }

  async #claim(seen: Sighting, call: CallOptions): Promise<void> {
    const { client, renewDeadlineMs, onTerm } = this.#options;
    // Others count from when they see the write, which can only be later than this.
    const sentAt = now();
    const lease = claimed(seen.lease, this.#options, new Date());
    this.#see(await (seen.lease ? client.update(LEASES, lease, call) : client.create(LEASES, lease, call)));

    if (this.#term?.holds()) return this.#term.extendTo(sentAt + renewDeadlineMs);
    this.#term = new Term(seen.holder === '' ? seen.changedAt : sentAt);
    this.#term.extendTo(sentAt + renewDeadlineMs);
    onTerm(this.#term);
  }

  #see(lease: Lease | undefined): Sighting {
    this.#seen = sight(this.#seen, lease, now());
    return this.#seen;
  }
}
