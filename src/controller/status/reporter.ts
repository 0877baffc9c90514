import type { V1ObjectReference } from '@kubernetes/client-node';
import type { EventRecorder } from '../../kube/events.ts';
import { groupBy } from '../../lib/collections.ts';
import { PROBLEM_REASONS, type Problem, type ProblemReason, problemKey, problemMessage } from '../../plan/problems.ts';
import type { Context } from '../context.ts';

interface Open {
  readonly problem: Problem;
  readonly hasEvent: boolean;
}

/** Turns the problems that each reconcile finds into a metric, and into a log line and an Event where one begins. */
export class Reporter {
  readonly #context: Context;
  readonly #events: EventRecorder | undefined;
  readonly #bySource = new Map<string, Map<string, Open>>();
  #byReason = new Map<ProblemReason, Problem[]>();

  /** With no `events`, nothing is written to the cluster. */
  constructor(context: Context, events: EventRecorder | undefined) {
    this.#context = context;
    this.#events = events;
    this.#count();
  }

  /**
   * Replaces all the problems of `source`. Events go to the object `about`; a standby gives none, so that a problem
   * which every replica sees makes one Event.
   */
  report(source: string, problems: readonly Problem[], about: V1ObjectReference | undefined): void {
    const { log } = this.#context;
    const before = this.#bySource.get(source) ?? new Map<string, Open>();
    if (before.size === 0 && problems.length === 0) return;
    const after = new Map<string, Open>();
    for (const problem of problems) {
      const { reason, subject } = problem;
      const message = problemMessage(problem);
      const key = problemKey(problem);
      if (after.has(key)) continue;
      const known = before.get(key);
      if (!known) log.warn({ problem: reason, subject }, message);
      if (about && !known?.hasEvent)
        this.#events?.record({ about, type: 'Warning', reason: pascalCase(reason), subject, message });
      after.set(key, { problem, hasEvent: about !== undefined || known?.hasEvent === true });
    }
    for (const [key, { problem }] of before) {
      if (!after.has(key)) log.info({ resolved: problem.reason, subject: problem.subject }, 'problem resolved');
    }
    this.#bySource.set(source, after);
    this.#count();
  }

  /** The open problems with this reason. */
  open(reason: ProblemReason): readonly Problem[] {
    return this.#byReason.get(reason) ?? [];
  }

  #count(): void {
    const open = [...this.#bySource.values()].flatMap((entries) => [...entries.values()].map(({ problem }) => problem));
    this.#byReason = groupBy(open, ({ reason }) => reason);
    for (const reason of PROBLEM_REASONS) this.#context.metrics.problems.set({ reason }, this.open(reason).length);
  }
}

function pascalCase(reason: string): string {
  return reason.replace(/(?:^|_)(.)/g, (_, letter: string) => letter.toUpperCase());
}
