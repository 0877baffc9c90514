import { Backoff } from '../../kube/backoff.ts';
import { sleep } from '../../lib/time.ts';
import type { Input } from '../../sources/watch.ts';
import { FailureLog } from '../../telemetry/log.ts';
import type { Context } from './context.ts';

/** Lists one input again every period, to recover whatever its watch lost. Each input goes on its own. */
export async function resyncForever(context: Context, input: Input, onResynced: () => void): Promise<void> {
  const { settings, log, metrics, signal } = context;
  const failures = new FailureLog(log, 'the resync works again');
  const backoff = new Backoff();
  await sleep(settings.dnsSyncPeriod, signal);
  while (!signal.aborted) {
    try {
      const corrections = await input.refresh();
      metrics.resyncCorrections.inc(corrections);
      if (corrections > 0) log.warn({ corrections }, 'the resync found changes that a watch had not delivered');
      failures.succeeded();
      backoff.reset();
      onResynced();
      await sleep(settings.dnsSyncPeriod, signal);
    } catch (error) {
      if (!signal.aborted) failures.failed(error);
      await sleep(backoff.next(error), signal);
    }
  }
}
