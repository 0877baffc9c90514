import type { V1ObjectReference } from '@kubernetes/client-node';
import { Backoff } from '../../kube/backoff.ts';
import { isStaleWrite } from '../../kube/errors.ts';
import { messageOf } from '../../lib/errors.ts';
import { now, sleep } from '../../lib/time.ts';
import { Trigger } from '../../lib/trigger.ts';
import type { Problem } from '../../plan/problems.ts';
import type { Input } from '../../sources/watch.ts';
import { FailureLog } from '../../telemetry/log.ts';
import type { Context } from '../context.ts';
import type { Reporter } from '../status/reporter.ts';

/** The pause after a write. It bounds the rate at four a second, and a burst meanwhile becomes one write. */
const COOLDOWN_MS = 250;
/** The pause where nothing was to be written. Without it, each event of a burst would cost a plan. */
const IDLE_PAUSE_MS = 20;
/** Writes that fail for longer than this are a problem. Conflicts and brief outages are over sooner. */
export const FAILING_MS = 10_000;
/** Every write has a deadline far below this, so only a hung disk or a bug gets here. */
const STUCK_MS = 5 * 60_000;

export interface ReconcileResult {
  /** "standby" and "blocked" say that a write is due, but not ours to make, or not possible now. */
  readonly result: 'written' | 'unchanged' | 'standby' | 'blocked';
  readonly requeueAfterMs?: number | undefined;
}

/** Keeps one thing as it should be. It is told nothing about what changed: it looks at the present state. */
export interface Reconciler {
  /** The `controller` label of the metrics. */
  readonly name: string;
  /** The `target` label of the metrics. */
  readonly target: string;
  /** A change to any of these wakes it, once all have synced. */
  readonly inputs: readonly Input[];
  /** The pause after a write, which is its rate limit. */
  readonly cooldownMs?: number;
  /** Waits for the inputs that a reconcile needs. However long that takes, the loop is not stuck: they report themselves. */
  prepare?(): Promise<void>;
  /** The object that gets the Event about failing writes. */
  reference?(): V1ObjectReference;
  reconcile(): Promise<ReconcileResult>;
}

/** Runs one reconciler: at once after a quiet period, at a bounded rate under change, and for ever after a failure. */
export class Loop {
  readonly reconciler: Reconciler;
  readonly #context: Context;
  readonly #reporter: Reporter;
  readonly #trigger = new Trigger();
  readonly #backoff = new Backoff();
  readonly #failures: FailureLog;
  /** When the oldest change that no reconcile has dealt with came in. */
  #changedAt: number | undefined;
  #busySince: number | undefined;
  #failingSince: number | undefined;

  constructor(context: Context, reconciler: Reconciler, reporter: Reporter) {
    this.reconciler = reconciler;
    this.#context = context;
    this.#reporter = reporter;
    this.#failures = new FailureLog(context.log.child({ controller: reconciler.name }), 'reconciling works again');
    context.metrics.writes.inc({ target: reconciler.target }, 0);
    for (const input of reconciler.inputs) input.onChange(() => this.wake());
  }

  get stuck(): boolean {
    return this.#busySince !== undefined && now() - this.#busySince > STUCK_MS;
  }

  wake(): void {
    if (!this.reconciler.inputs.every((input) => input.synced)) return;
    this.#changedAt ??= now();
    this.#trigger.fire();
  }

  async run(): Promise<void> {
    const { signal } = this.#context;
    await this.#trigger.wait(signal);
    while (!signal.aborted) {
      const { pauseMs, requeueAfterMs } = await this.#reconcile();
      await sleep(pauseMs, signal);
      await this.#trigger.wait(signal, requeueAfterMs === undefined ? undefined : requeueAfterMs - pauseMs);
    }
  }

  async #reconcile(): Promise<{ pauseMs: number; requeueAfterMs: number | undefined }> {
    const began = now();
    const changedAt = this.#changedAt ?? began;
    this.#changedAt = undefined;
    try {
      await this.reconciler.prepare?.();
      this.#busySince = now();
      const { result, requeueAfterMs } = await this.reconciler.reconcile();
      this.#count(result, began, changedAt);
      this.#backoff.reset();
      if (result !== 'standby') this.#failures.succeeded();
      this.#failingSince = undefined;
      this.#report([]);
      // A standby may become the leader at any moment, and its first write must not wait.
      const idle = result === 'unchanged' || result === 'standby';
      return { pauseMs: idle ? IDLE_PAUSE_MS : this.#cooldownMs, requeueAfterMs };
    } catch (error) {
      this.#changedAt = changedAt;
      this.#count(isStaleWrite(error) ? 'conflict' : 'error', began, changedAt);
      const pauseMs = Math.max(this.#cooldownMs, this.#backoff.next(error));
      if (!this.#context.signal.aborted) this.#writeFailed(error, this.#busySince ?? began, pauseMs);
      return { pauseMs, requeueAfterMs: 0 };
    } finally {
      this.#busySince = undefined;
    }
  }

  get #cooldownMs(): number {
    return this.reconciler.cooldownMs ?? COOLDOWN_MS;
  }

  #writeFailed(error: unknown, began: number, pauseMs: number): void {
    this.#failures.failed(error);
    this.#failingSince ??= began;
    if (now() + pauseMs - this.#failingSince < FAILING_MS) return;
    const { name, target } = this.reconciler;
    const cause = `Writes to the ${target} keep failing: ${messageOf(error).replace(/\.$/, '')}.`;
    const fix =
      "Check the API server's health, this replica's rights, and any admission webhook or policy on that object.";
    this.#report([{ reason: 'write_failed', subject: name, cause, fix }]);
  }

  #report(problems: readonly Problem[]): void {
    this.#reporter.report(`${this.reconciler.name} loop`, problems, this.reconciler.reference?.());
  }

  #count(result: ReconcileResult['result'] | 'conflict' | 'error', began: number, changedAt: number): void {
    const { metrics } = this.#context;
    const { name: controller, target } = this.reconciler;
    metrics.reconciles.inc({ controller, result });
    metrics.reconcileDuration.observe({ controller }, (now() - began) / 1000);
    if (result !== 'written') return;
    metrics.writes.inc({ target });
    metrics.changeToWrite.observe({ target }, (now() - changedAt) / 1000);
  }
}
