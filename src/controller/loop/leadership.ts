import { randomUUID } from 'node:crypto';
import { addAbortListener } from 'node:events';
import { hostname } from 'node:os';
import type { CallOptions } from '../../kube/client.ts';
import { Elector } from '../../kube/election/elector.ts';
import { Term } from '../../kube/election/term.ts';
import type { AttemptObserver } from '../../kube/errors.ts';
import { LEASES } from '../../kube/resources.ts';
import { messageOf } from '../../lib/errors.ts';
import { now } from '../../lib/time.ts';
import type { Problem } from '../../plan/problems.ts';
import { type Input, watch } from '../../sources/watch.ts';
import { FailureLog } from '../../telemetry/log.ts';
import type { Context } from '../context.ts';
import { FAILING_MS } from './loop.ts';

/** The hosts file must not wait long for a Lease that cannot be read. */
const FIRST_READ_DEADLINE_MS = 500;

/** Says whether this replica may write to the cluster. */
export class Leadership {
  readonly #context: Context;
  readonly #report: (problems: readonly Problem[]) => void;
  readonly #election: { elector: Elector; lease: Input } | undefined;
  readonly #listeners: (() => void)[] = [];
  #term: Term | undefined;

  constructor(context: Context, report: (problems: readonly Problem[]) => void) {
    this.#context = context;
    this.#report = report;
    this.#election = context.settings.leaderElect ? this.#prepareElection() : undefined;
  }

  /** Undefined on a standby. */
  get term(): Term | undefined {
    return this.#term?.isActive() ? this.#term : undefined;
  }

  /** Calls `listener` when a term begins or ends. */
  onChange(listener: () => void): void {
    this.#listeners.push(listener);
  }

  /** Call this before the first lists. If the Lease is free and stays so, they need no repeating after the election. */
  async readLeaseEarly(): Promise<void> {
    const call = { signal: this.#context.signal, deadlineMs: FIRST_READ_DEADLINE_MS };
    // The election itself reports a Lease that cannot be read.
    await this.#election?.elector.read(call).catch(() => undefined);
  }

  async run(): Promise<void> {
    const { signal } = this.#context;
    if (this.#election) {
      await Promise.all([this.#election.elector.run(signal), this.#election.lease.run()]);
    } else if (!signal.aborted) {
      const term = new Term(Number.NEGATIVE_INFINITY);
      addAbortListener(signal, () => term.end('the controller is stopping'));
      this.#begin(term);
    }
  }

  async release(): Promise<void> {
    await this.#election?.elector.release().catch((error: unknown) => {
      this.#context.log.warn(`the Lease could not be released, and will expire: ${messageOf(error)}`);
    });
  }

  #prepareElection(): { elector: Elector; lease: Input } {
    const { client, settings } = this.#context;
    const ref = { namespace: settings.namespace, name: settings.leaderElectResourceName };
    const elector = new Elector({
      client,
      ref,
      identity: `${hostname()}_${randomUUID()}`,
      durationMs: settings.leaderElectLeaseDuration,
      renewDeadlineMs: settings.leaderElectRenewDeadline,
      retryPeriodMs: settings.leaderElectRetryPeriod,
      onTerm: (term) => this.#begin(term),
      observer: this.#observeAttempts(),
    });
    const lease = watch(this.#context, LEASES, ref, (object) => object.spec ?? {});
    lease.onChange(() => elector.notify());
    return { elector, lease };
  }

  /** With no leader, no write is even tried, so no writer would report it. */
  #observeAttempts(): AttemptObserver {
    const failures = new FailureLog(this.#context.log, 'the Lease can be reached again');
    let failingSince: number | undefined;
    return {
      succeeded: () => {
        failures.succeeded();
        failingSince = undefined;
        this.#report([]);
      },
      failed: (error) => {
        failures.failed(error);
        failingSince ??= now();
        if (now() - failingSince < FAILING_MS) return;
        const cause = `This replica cannot hold the Lease, and so cannot write: ${messageOf(error).replace(/\.$/, '')}.`;
        const fix = "Check the API server's health, this replica's rights, and any webhook or policy on Leases.";
        this.#report([{ reason: 'write_failed', subject: 'lease', cause, fix }]);
      },
    };
  }

  #begin(term: Term): void {
    const { log, metrics } = this.#context;
    const announce = (leading: boolean): void => {
      metrics.leader.set(leading ? 1 : 0);
      for (const listener of this.#listeners) listener();
    };
    this.#term = term;
    log.info('became leader');
    announce(true);
    addAbortListener(term.signal, () => {
      log.info({ cause: messageOf(term.signal.reason) }, 'stopped leading');
      announce(false);
    });
  }
}

/** Makes a request leave only while the term is active, and aborts it when the term ends. */
export function during(term: Term): CallOptions {
  return { signal: term.signal, beforeSend: () => term.throwIfEnded() };
}
