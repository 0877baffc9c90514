import { capped, printable } from '../../../lib/text.ts';
import { type Evidence, UnavailableError } from '../evidence/evidence.ts';

/** The worst first. They are public. */
export const STATUSES = ['fail', 'warn', 'skip', 'pass'] as const;
export type Status = (typeof STATUSES)[number];

export interface Finding {
  readonly status: Status;
  readonly message: string;
  /** Either a whole command, or an edit in a sentence. Of the cluster's text, a sentence holds only object names. */
  readonly fix?: string;
}

/** The worst finding of a check. `more` counts the others that have the same status. */
export interface Result extends Finding {
  readonly id: string;
  readonly more?: number;
}

/** Looks for one kind of fault. If it asks for evidence that is unavailable, that counts as a skip. */
export type Probe = (evidence: Evidence) => Finding | undefined | (Finding | undefined)[];

export interface Check {
  readonly id: string;
  /** Why there is nothing to check, where that is so. */
  readonly skipReason?: (evidence: Evidence) => string | undefined;
  readonly probes: readonly Probe[];
  /** What is right, where no probe has found anything. */
  readonly passed: (evidence: Evidence) => string;
}

export const fail = (message: string, fix: string): Finding => ({ status: 'fail', message, fix });
export const warn = (message: string, fix: string): Finding => ({ status: 'warn', message, fix });
export const skip = (message: string): Finding => ({ status: 'skip', message });

export function judge({ id, skipReason, probes, passed }: Check, evidence: Evidence): Result {
  const run = (probe: Probe): Finding[] => {
    try {
      return [probe(evidence)].flat().filter((finding) => finding !== undefined);
    } catch (error) {
      if (error instanceof UnavailableError) return [skip(error.message)];
      throw error;
    }
  };
  const findings = run(() => {
    const reason = skipReason?.(evidence);
    if (reason !== undefined) return skip(reason);
    const found = probes.flatMap(run);
    return found.length > 0 ? found : { status: 'pass', message: passed(evidence) };
  }).sort((a, b) => STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status));
  const [{ status, message, fix }] = findings as [Finding];
  const more = status === 'skip' ? 0 : findings.filter((finding) => finding.status === status).length - 1;
  return { id, status, message: printable(message), fix: fix && printable(fix), more };
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

export function listed(items: readonly string[]): string {
  return capped(items, 5).join(', ');
}
