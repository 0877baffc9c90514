import { capped, printable } from '../../lib/text.ts';
import { type Evidence, UnavailableError } from '../evidence/evidence.ts';

/** The worst first. They are public. */
export const STATUSES = ['fail', 'warn', 'skip', 'pass'] as const;
export type Status = (typeof STATUSES)[number];

export interface Finding {
  readonly status: Status;
  readonly message: string;
  /** Either a whole command, or an edit in a sentence. Of the cluster's text, a sentence holds only object names. */
  readonly fix?: string;
  /** The object that it is about, such as `node/edge-1`. The default is the check's. */
  readonly subject?: string;
  readonly site?: string;
  /** Stands in the report for all the findings that share it. */
  readonly group?: Finding;
}

/** The worst finding of a check. */
export interface Result extends Finding {
  readonly id: string;
  /** The further failures and warnings for the report, with each group once. */
  readonly others: readonly Finding[];
  /** Every finding, the worst first. A pass has none. */
  readonly findings: readonly Finding[];
}

/** Looks for one kind of fault. If it asks for evidence that is unavailable, that counts as a skip. */
export type Probe = (evidence: Evidence) => Finding | undefined | (Finding | undefined)[];

export interface Check {
  readonly id: string;
  readonly subject?: (evidence: Evidence) => string;
  /** Why there is nothing to check, where that is so. */
  readonly skipReason?: (evidence: Evidence) => string | undefined;
  readonly probes: readonly Probe[];
  /** What is right, where no probe has found anything. */
  readonly passed: (evidence: Evidence) => string;
}

export const fail = (message: string, fix: string): Finding => ({ status: 'fail', message, fix });
export const warn = (message: string, fix: string): Finding => ({ status: 'warn', message, fix });
export const skip = (message: string): Finding => ({ status: 'skip', message });

export function about(subject: string, finding: Finding | undefined): Finding | undefined {
  return finding && { subject, ...finding };
}

export function judge({ id, subject, skipReason, probes, passed }: Check, evidence: Evidence): Result {
  const run = (probe: Probe): Finding[] => {
    try {
      return [probe(evidence)].flat().filter((finding) => finding !== undefined);
    } catch (error) {
      if (error instanceof UnavailableError) return [{ status: 'skip', message: error.message }];
      throw error;
    }
  };
  const findings = run(() => {
    const reason = skipReason?.(evidence);
    if (reason !== undefined) return skip(reason);
    const found = probes.flatMap(run);
    return found.length > 0 ? found : { status: 'pass', message: passed(evidence) };
  });
  return toResult(id, findings as [Finding], subject?.(evidence));
}

export function toResult(id: string, found: readonly [Finding, ...Finding[]], subject = 'cluster'): Result {
  // Several probes may lack the same evidence.
  const distinct = new Map(found.map((finding) => [JSON.stringify([finding.subject, finding.message]), finding]));
  const findings = [...distinct.values()].sort((a, b) => STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status));
  const clean = (finding: Finding): Finding => ({
    status: finding.status,
    subject: printable(finding.subject ?? subject),
    site: finding.site,
    message: printable(finding.message),
    fix: finding.fix && printable(finding.fix),
  });
  const [worst = found[0], ...rest] = new Set(findings.map((finding) => finding.group ?? finding));
  return {
    id,
    ...clean(worst),
    others: rest.filter(({ status }) => status !== 'skip').map(clean),
    findings: findings.filter(({ status }) => status !== 'pass').map(clean),
  };
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

export function listed(items: readonly string[], limit = 5): string {
  return capped(items, limit).join(', ');
}
