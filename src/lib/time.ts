import { addAbortListener } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { ExpectedError } from './errors.ts';

/** Milliseconds on the monotonic clock, which NTP and operators cannot move. */
export function now(): number {
  return performance.now();
}

/** Returns early, without an error, when `signal` aborts. */
export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  await delay(Math.max(0, ms), undefined, { signal }).catch(() => undefined);
}

/** Rejects as soon as `signal` aborts. The work goes on, for others that wait for it. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const link = signal && addAbortListener(signal, () => reject(signal.reason));
    void work.then(resolve, reject).finally(() => link?.[Symbol.dispose]());
  });
}

export class DeadlineError extends ExpectedError {}

/**
 * Rejects as soon as time runs out or `parent` aborts, even if `work` ignores its signal.
 * `work` may call `restart` to set the time that it has left.
 */
export async function withDeadline<T>(
  ms: number,
  parent: AbortSignal | undefined,
  work: (signal: AbortSignal, restart: (ms: number) => void) => Promise<T>,
): Promise<T> {
  parent?.throwIfAborted();
  const scope = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const restart = (leftMs: number): void => {
    clearTimeout(timer);
    timer = setTimeout(() => scope.abort(new DeadlineError(`no answer within ${Math.round(leftMs) / 1000} s`)), leftMs);
  };
  restart(ms);
  // Not AbortSignal.any(): under Node 20 it leaks a little of each child into a long-lived parent.
  const link = parent && addAbortListener(parent, () => scope.abort(parent.reason));
  try {
    return await unlessAborted(work(scope.signal, restart), scope.signal);
  } finally {
    clearTimeout(timer);
    link?.[Symbol.dispose]();
  }
}
