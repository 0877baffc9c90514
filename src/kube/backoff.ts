import { sleep } from '../lib/time.ts';
import { ApiError, isTransient } from './errors.ts';

const FIRST_MS = 200;
/** Low, because every second of it is a second of stale DNS after an outage. */
const CAP_MS = 5_000;
const RETRY_AFTER_CAP_MS = 120_000;
/** About five seconds of backoff in all. */
export const READ_ATTEMPTS = 6;

/** How long the server asked us to wait. */
export function retryAfterMs(error: unknown): number {
  return error instanceof ApiError ? Math.min(error.retryAfterMs, RETRY_AFTER_CAP_MS) : 0;
}

/** Exponential, with jitter so that replicas do not retry in step. It never gives up. */
export class Backoff {
  #ceilingMs = FIRST_MS;

  /** How long to wait after this failure. */
  next(error?: unknown): number {
    const ceilingMs = this.#ceilingMs;
    this.#ceilingMs = Math.min(ceilingMs * 2, CAP_MS);
    return Math.max(ceilingMs * (0.5 + Math.random() / 2), retryAfterMs(error));
  }

  reset(): void {
    this.#ceilingMs = FIRST_MS;
  }
}

/** Repeats `work` after each failure that `when` accepts, with backoff, and throws the last failure. */
export async function retry<T>(
  work: () => Promise<T>,
  { attempts, when = isTransient, signal }: { attempts: number; when?: typeof isTransient; signal?: AbortSignal },
): Promise<T> {
  const backoff = new Backoff();
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (attempt >= attempts || signal?.aborted || !when(error)) throw error;
      await sleep(backoff.next(error), signal);
    }
  }
}
