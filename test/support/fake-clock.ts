// A clock that tests move by hand, so that minutes of waiting take milliseconds.
import { addAbortListener } from 'node:events';
import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers/promises';
import { onTestFinished, vi } from 'vitest';

/** Lasts until the test ends. Returns the signal that stops what the test has started. */
export function useFakeClock() {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance', 'Date'] });
  // vitest leaves the promise timers real.
  const real = timers.setTimeout;
  timers.setTimeout = (ms, _value, { signal } = {}) =>
    new Promise((resolve, reject) => {
      const link = signal && addAbortListener(signal, () => reject(signal.reason));
      setTimeout(() => resolve(link?.[Symbol.dispose]()), ms);
    });
  syncBuiltinESMExports();
  const stop = new AbortController();
  onTestFinished(async () => {
    stop.abort();
    await pass(0);
    timers.setTimeout = real;
    syncBuiltinESMExports();
    vi.useRealTimers();
  });
  return stop.signal;
}

export const pass = (ms: number) => vi.advanceTimersByTimeAsync(ms);

/** Moves the clock until `check` holds, and returns how long that took. */
export async function timeUntil(check: () => unknown, limitMs = 120_000) {
  const began = performance.now();
  while (!check()) {
    if (performance.now() - began > limitMs) throw new Error(`not within ${limitMs} ms: ${check.toString()}`);
    await pass(50);
  }
  return performance.now() - began;
}
