import type { V1ObjectReference } from '@kubernetes/client-node';
import type { EventRecorder } from '../../kube/events.ts';
import { PROBLEM_REASONS, type Problem, problemMessage } from '../../plan/problems.ts';
import type { Context } from './context.ts';

interface Open {
  readonly problem: Problem;
  readonly hasEvent: boolean;
}

/** Turns the problems that each reconcile finds into a metric, and into a log line and an Event where one begins. */
export class Reporter {
  readonly #context: Context;
  readonly #events: EventRecorder;
  readonly #bySource = new Map<string, Map<string, Open>>();

  constructor(context: Context, events: EventRecorder) {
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
    const after = new Map<string, Open>();
    for (const problem of problems) {
      const { reason, subject } = problem;
      const message = problemMessage(problem);
      const key = `${reason} ${subject}`;
      const known = before.get(key);
      if (!known) log.warn({ problem: reason, subject }, message);
      if (about && !known?.hasEvent) this.#events.warn({ about, reason: pascalCase(reason), message });
      after.set(key, { problem, hasEvent: about !== undefined || known?.hasEvent === true });
    }
    for (const [key, { problem }] of before) {
      if (!after.has(key)) log.info({ resolved: problem.reason, subject: problem.subject }, 'problem resolved');
    }
    this.#bySource.set(source, after);
    this.#count();
  }

  #count(): void {
    const open = [...this.#bySource.values()].flatMap((problems) => [...problems.values()]);
    for (const reason of PROBLEM_REASONS) {
      this.#context.metrics.problems.set({ reason }, open.filter(({ problem }) => problem.reason === reason).length);
    }
  }
}

function pascalCase(reason: string): string {
  return reason.replace(/(?:^|_)(.)/g, (_, letter: string) => letter.toUpperCase());
}
