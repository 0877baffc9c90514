import { sleep } from '../../lib/time.ts';
import type { Input } from '../../sources/watch.ts';
import type { Context } from '../context.ts';

/** Lists one input again every period, to recover whatever its watch lost. Each input goes on its own. */
export async function resyncForever(context: Context, input: Input, onResynced: () => void): Promise<void> {
  const { settings, log, metrics, signal } = context;
  await sleep(settings.dnsSyncPeriod, signal);
  while (!signal.aborted) {
    // The input reports a list that fails, and repeats it.
    const corrections = await input.refresh().catch(() => 0);
    metrics.resyncCorrections.inc(corrections);
    if (corrections > 0) log.warn({ corrections }, 'the resync found changes that a watch had not delivered');
    onResynced();
    await sleep(settings.dnsSyncPeriod, signal);
  }
}
