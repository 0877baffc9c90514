import { groupBy } from '../../lib/collections.ts';
import { capped } from '../../lib/text.ts';
import { type Evidence, UnavailableError } from '../evidence/evidence.ts';
import type { Cause } from './causes.ts';

/** The worst first. They are public. */
const STATUSES = ['fail', 'warn', 'skip', 'pass'] as const;
export type Status = (typeof STATUSES)[number];

export interface Finding {
  readonly status: Status;
  /** Only a failure or a warning has a cause and a fix. */
  readonly cause?: Cause;
  /** What was seen. It may hold untrusted text. */
  readonly message: string;
  /** A whole command, or a sentence that may end in ": COMMAND". Of the cluster's text, it holds only object names. */
  readonly fix?: string;
  /** The object that it is about, such as `node/edge-1`. The default is the check's. */
  readonly subject?: string;
  readonly site?: string;
  /** Sums up all the findings that share it, so that a report can show one of them. */
  readonly summary?: string;
}

export interface Result {
  readonly id: string;
  /** The worst first. */
  readonly findings: readonly [Finding, ...Finding[]];
}

export type Found = Finding | undefined;

/** Looks for one kind of fault. If it asks for evidence that is unavailable, that counts as a skip. */
export type Probe = (evidence: Evidence, earlier: readonly Result[]) => Found | Found[];

export interface Check {
  readonly id: string;
  readonly subject?: (evidence: Evidence) => string;
  /** Why there is nothing to check, where that is so. */
  readonly skipReason?: (evidence: Evidence) => string | undefined;
  readonly probes: readonly Probe[];
  /** What is right, where no probe has found anything. A check whose probe gives the pass itself has none. */
  readonly passed?: (evidence: Evidence) => string;
}

export const fail = (cause: Cause, message: string, fix: string): Finding => ({ status: 'fail', cause, message, fix });
export const warn = (cause: Cause, message: string, fix: string): Finding => ({ status: 'warn', cause, message, fix });
export const skip = (message: string): Finding => ({ status: 'skip', message });

export function about(subject: string, finding: Found): Found {
  return finding && { subject, ...finding };
}

export function judge(check: Check, evidence: Evidence, earlier: readonly Result[]): Result {
  const run = (probe: Probe): Finding[] => {
    try {
      return [probe(evidence, earlier)].flat().filter((finding) => finding !== undefined);
    } catch (error) {
      if (error instanceof UnavailableError) return [skip(error.message)];
      throw error;
    }
  };
  const findings = run(() => {
    const reason = check.skipReason?.(evidence);
    if (reason !== undefined) return skip(reason);
    const found = check.probes.flatMap(run);
    return found.length > 0 ? found : { status: 'pass', message: check.passed?.(evidence) ?? '' };
  }).map((finding) => ({ subject: check.subject?.(evidence), ...finding }));
  return { id: check.id, findings: distinct(findings) as [Finding] };
}

/** The worst first, and each once: several probes or checks may see the same fault, or lack the same evidence. */
export function distinct(findings: readonly Finding[]): Finding[] {
  const same = groupBy(findings.toSorted(worstFirst), ({ subject, message }) => `${subject} ${message}`);
  return [...same.values()].map(([worst]) => worst);
}

export function worstFirst(a: Finding, b: Finding): number {
  return STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status);
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

export function listed(items: readonly (string | number)[], limit = 5): string {
  return capped(items.map(String), limit).join(', ');
}
