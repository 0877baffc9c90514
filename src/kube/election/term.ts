import { setMaxListeners } from 'node:events';
import { ExpectedError } from '../../lib/errors.ts';
import { now } from '../../lib/time.ts';

/** One period of leadership. Once it has ended, it never comes back. */
export class Term {
  /** No other leader wrote after this moment, so a list that began later reflects all that they did. */
  readonly othersStoppedBy: number;
  readonly #ended = new AbortController();
  #endsAt = Number.POSITIVE_INFINITY;
  #timer: NodeJS.Timeout | undefined;

  constructor(othersStoppedBy: number) {
    this.othersStoppedBy = othersStoppedBy;
    setMaxListeners(0, this.signal);
  }

  /** Aborts when the term ends. Every write carries it. */
  get signal(): AbortSignal {
    return this.#ended.signal;
  }

  /** Reads the clock, because a process that wakes from a pause may run other code before its timers. */
  isActive(): boolean {
    if (now() >= this.#endsAt) this.#expire();
    return !this.signal.aborted;
  }

  /** The fence that each write passes at the last moment before it is sent. */
  throwIfEnded(): void {
    if (!this.isActive()) throw this.signal.reason;
  }

  extendTo(time: number): void {
    this.#endsAt = time;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#expire(), Math.max(0, time - now()));
  }

  end(reason: string): void {
    clearTimeout(this.#timer);
    this.#ended.abort(new ExpectedError(reason));
  }

  #expire(): void {
    this.end('the Lease was not renewed in time');
  }
}
