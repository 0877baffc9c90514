import { capped, printable } from '../../lib/text.ts';
import { type Evidence, UnseenError } from './evidence.ts';

/** The gravest first. They are public. */
export const STATUSES = ['fail', 'warn', 'skip', 'pass'] as const;
export type Status = (typeof STATUSES)[number];

export interface Finding {
  readonly status: Status;
  readonly message: string;
  /** Either a whole command, or an edit in a sentence. Of the cluster's text, a sentence holds only object names. */
  readonly fix?: string;
}

export interface Result extends Finding {
  readonly id: string;
}

/** Looks for one kind of fault. Where it asks for evidence that could not be had, that counts as a skip. */
export type Probe = (evidence: Evidence) => Finding | undefined;

export interface Check {
  readonly id: string;
  /** Why there is nothing to check, where that is so. */
  readonly moot?: (evidence: Evidence) => string | undefined;
  readonly probes: readonly Probe[];
  /** What is right, where no probe has found anything. */
  readonly passed: (evidence: Evidence) => string;
}

export const fail = (message: string, fix: string): Finding => ({ status: 'fail', message, fix });
export const warn = (message: string, fix: string): Finding => ({ status: 'warn', message, fix });
export const skip = (message: string): Finding => ({ status: 'skip', message });

export function judge({ id, moot, probes, passed }: Check, evidence: Evidence): Result {
  const orSkip = <T>(find: () => T): T | Finding => {
    try {
      return find();
    } catch (error) {
      if (error instanceof UnseenError) return skip(error.message);
      throw error;
    }
  };
  const finding = orSkip((): Finding => {
    const reason = moot?.(evidence);
    if (reason !== undefined) return skip(reason);
    return (
      gravest(probes.map((probe) => orSkip(() => probe(evidence)))) ?? { status: 'pass', message: passed(evidence) }
    );
  });
  return { id, ...finding, message: printable(finding.message), fix: finding.fix && printable(finding.fix) };
}

/** Of equally grave findings, the first. */
export function gravest(findings: readonly (Finding | undefined)[]): Finding | undefined {
  return STATUSES.map((status) => findings.find((finding) => finding?.status === status)).find(Boolean);
}

/** The gravest finding, with a count of those like it. */
export function gravestOfMany(findings: readonly (Finding | undefined)[], noun: string): Finding | undefined {
  const first = gravest(findings);
  const others = findings.filter((finding) => finding && finding.status === first?.status).length - 1;
  if (!first || others === 0) return first;
  return { ...first, message: first.message.replace(/\.?$/, ` (and ${count(others, `more ${noun}`)}).`) };
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

export function listed(items: readonly string[]): string {
  return capped(items, 5).join(', ');
}
