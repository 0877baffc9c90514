import { addAbortListener } from 'node:events';

/** Wakes one waiter. Any number of fires count as one, and none is lost while nobody waits. */
export class Trigger {
  #fired = false;
  #wake: (() => void) | undefined;

  fire(): void {
    this.#fired = true;
    this.#wake?.();
  }

  /** Returns when it has fired since the last wait, `signal` aborts, or `timeoutMs` passes. */
  async wait(signal: AbortSignal, timeoutMs?: number): Promise<void> {
    if (!this.#fired && !signal.aborted) {
      const timer = timeoutMs === undefined ? undefined : setTimeout(() => this.fire(), Math.max(0, timeoutMs));
      const link = addAbortListener(signal, () => this.fire());
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
      clearTimeout(timer);
      link[Symbol.dispose]();
    }
    this.#fired = false;
  }
}
