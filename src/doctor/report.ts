import { createColors } from 'picocolors';
import { printable } from '../lib/text.ts';
import { CAUSES } from './checks/causes.ts';
import { type Finding, type Result, STATUSES } from './checks/check.ts';

const COLORS = { fail: 'red', warn: 'yellow', skip: 'dim', pass: 'green' } as const;
const TOTALS = { fail: 'failed', warn: 'warned', skip: 'skipped', pass: 'passed' } as const;
/** For each check, in text. JSON has them all. */
const MAX_SHOWN = 5;

export function wantsColor(output: { isTTY?: boolean }, env: Readonly<Record<string, string | undefined>>): boolean {
  return output.isTTY === true && !env.NO_COLOR && env.TERM !== 'dumb';
}

export function formatReport(results: readonly Result[], format: 'text' | 'json', color: boolean): string {
  return format === 'text' ? formatText(results, color) : formatJson(results);
}

function sentence({ cause, summary, message }: Finding): string {
  return printable([cause && CAUSES[cause], summary, message].filter(Boolean).join(' '));
}

function formatJson(results: readonly Result[]): string {
  const fields = (finding: Finding): object => ({
    status: finding.status,
    cause: finding.cause,
    message: sentence(finding),
    fix: printable(finding.fix ?? '').trim(),
  });
  const checks = results.map(({ id, findings: all }) => {
    const [worst] = all;
    const more = worst.cause ? all.filter(({ status }) => status === worst.status).length - 1 : 0;
    const findings = all
      .filter(({ status }) => status !== 'pass')
      .map((each) => ({
        subject: printable(each.subject ?? 'cluster'),
        site: each.site,
        ...fields({ ...each, summary: undefined }),
      }));
    return { id, ...fields(worst), message: sentence(worst) + (more > 0 ? ` (and ${more} more)` : ''), findings };
  });
  return `${JSON.stringify({ checks }, null, 2)}\n`;
}

/** No line is wrapped, so that a fix can be copied whole. */
function formatText(results: readonly Result[], color: boolean): string {
  const paint = createColors(color);
  const width = Math.max(...results.map(({ id }) => id.length));
  const detail = (label: string, text: string): string => `      ${paint.bold(label.padStart(width))}  ${text}`;
  const lines = results.flatMap((result) => {
    const all = result.findings.filter(
      ({ cause, summary }, index, list) => index === 0 || (cause && (!summary || summary !== list[index - 1]?.summary)),
    );
    const shown = all
      .slice(0, MAX_SHOWN)
      .flatMap((finding) => [
        `${paint[COLORS[finding.status]](finding.status)}  ${result.id.padEnd(width)}  ${sentence(finding)}`,
        ...(finding.fix === undefined ? [] : [detail('fix:', printable(finding.fix))]),
      ]);
    const hidden = all.length - MAX_SHOWN;
    return hidden > 0 ? [...shown, detail('', `And ${hidden} more: --output json lists them all.`)] : shown;
  });
  const totals = STATUSES.flatMap((status) => {
    const amount = results.filter((result) => result.findings[0].status === status).length;
    return amount === 0 ? [] : [`${amount} ${TOTALS[status]}`];
  });
  const failures = results.filter(({ findings }) => findings[0].status === 'fail');
  const advice = failures.length > 1 ? ` Start with ${failures[0]?.id}: the others may follow from it.` : '';
  return `${lines.join('\n')}\n\n${totals.join(', ')}.${advice}\n`;
}
