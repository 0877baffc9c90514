const WINDOW_MS = 30_000;
const REPAIRS_TO_CONTEST = 5;
const CONTESTED_INTERVAL_MS = 2_000;

/**
 * Tells an edit by hand, which is repaired at once, from another writer that keeps undoing our work.
 * A repair is a write of the same goal as before. A new goal is a real change, and never waits.
 */
export class Contention {
  #goal: string | undefined;
  #repairs: { time: number; editedBy: string | undefined }[] = [];
  #contestedUntil = Number.NEGATIVE_INFINITY;

  /** Not every edit shows its author, since managedFields counts in seconds. */
  get otherWriter(): string | undefined {
    return this.#repairs.findLast((repair) => repair.editedBy !== undefined)?.editedBy;
  }

  /** For how much longer the object counts as contested, unless it is overwritten again. */
  remainingMs(time: number): number {
    return Math.max(0, this.#contestedUntil - time);
  }

  /** How long a write of `goal` has to wait. */
  delayMs(goal: string, time: number): number {
    if (goal !== this.#goal || this.remainingMs(time) === 0) return 0;
    return Math.max(0, (this.#repairs.at(-1)?.time ?? 0) + CONTESTED_INTERVAL_MS - time);
  }

  found(goal: string): void {
    this.#goal = goal;
  }

  /** Returns whether the write was a repair. */
  wrote(goal: string, time: number, editedBy: string | undefined): boolean {
    const repair = goal === this.#goal;
    this.#goal = goal;
    if (!repair) return false;
    this.#repairs = [...this.#repairs.filter((earlier) => time - earlier.time < WINDOW_MS), { time, editedBy }];
    if (this.#repairs.length >= REPAIRS_TO_CONTEST || this.remainingMs(time) > 0) {
      this.#contestedUntil = time + WINDOW_MS;
    }
    return true;
  }
}
