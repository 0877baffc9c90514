// A join is cheap to plan, but not while the tunnel has no address, or where many nodes report one Hostname.

/** Of one core, for each loop. */
const SHARE = 0.1;
/** What the share gives in this time may be spent at once, so that one slow plan causes no pause. */
const BURST_MS = 2_000;
const MAX_PAUSE_MS = 250;

/** Keeps a stream of slow plans from using a whole core. */
export class CpuBudget {
  /** When the share will have covered all that was spent. */
  #coveredAt = Number.NEGATIVE_INFINITY;

  spent(ms: number, time: number): void {
    this.#coveredAt = Math.min(Math.max(this.#coveredAt, time) + ms / SHARE, time + BURST_MS + MAX_PAUSE_MS);
  }

  pauseMs(time: number): number {
    return Math.max(0, this.#coveredAt - BURST_MS - time);
  }
}
