import { sleep } from '../../lib/time.ts';
import type { Input } from '../../sources/watch.ts';
import type { Context } from '../context.ts';

/** Each wait is shorter than the period by up to this share, so that replicas and inputs do not list together. */
const JITTER = 0.25;

/** Checks one input every period, to recover whatever its watch lost. Each input goes on its own. */
export async function resyncForever(context: Context, input: Input, onResynced: () => void): Promise<void> {
  const { settings, log, metrics, signal } = context;
  const pause = (): Promise<void> => sleep(settings.dnsSyncPeriod * (1 - JITTER * Math.random()), signal);
  await pause();
  while (!signal.aborted) {
    // It rejects only when the controller stops.
    const corrections = await input.refresh().catch(() => 0);
    metrics.resyncCorrections.inc(corrections);
    if (corrections > 0) log.warn({ corrections }, 'the resync found changes that a watch had not delivered');
    onResynced();
    await pause();
  }
}
