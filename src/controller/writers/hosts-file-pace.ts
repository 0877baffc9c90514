// Paces the hosts file by what a write costs, which is mostly CoreDNS's reload of all the names in it.

const FIXED_COST_MS = 10;
const COST_MS_PER_NAME = 0.002;
/** Each change gets a write of its own, up to this many writes and this much cost in a second. */
const BUDGET = { writes: 20, costMs: 650 };
/** Past the budget, the pause is this many times the cost. */
const PAUSE_FACTOR = 10;
const MAX_PAUSE_MS = 250;

export class HostsFilePace {
  /** About the number of changes in the second before `#changedAt`. */
  #rate = 0;
  #changedAt = 0;

  changed(time: number): void {
    this.#rate = this.#rateAt(time) + 1;
    this.#changedAt = time;
  }

  /** The pause after a write of this many names. */
  cooldownMs(names: number, time: number): number {
    const costMs = FIXED_COST_MS + names * COST_MS_PER_NAME;
    const inBudget = this.#rateAt(time) <= Math.min(BUDGET.writes, BUDGET.costMs / costMs);
    return inBudget ? 0 : Math.min(PAUSE_FACTOR * costMs, MAX_PAUSE_MS);
  }

  #rateAt(time: number): number {
    return this.#rate * Math.exp((this.#changedAt - time) / 1000);
  }
}
