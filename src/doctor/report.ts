import { createColors } from 'picocolors';
import { type Result, STATUSES } from './checks/check.ts';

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

function formatJson(results: readonly Result[]): string {
  const checks = results.map(({ id, status, message, fix = '', findings }) => {
    const more = status === 'skip' ? 0 : findings.filter((finding) => finding.status === status).length - 1;
    return {
      id,
      status,
      message: more > 0 ? `${message} (and ${more} more)` : message,
      fix,
      findings: findings.map((each) => ({
        status: each.status,
        subject: each.subject,
        site: each.site,
        message: each.message,
        fix: each.fix ?? '',
      })),
    };
  });
  return `${JSON.stringify({ checks }, null, 2)}\n`;
}

/** No line is wrapped, so that a fix can be copied whole. */
function formatText(results: readonly Result[], color: boolean): string {
  const paint = createColors(color);
  const width = Math.max(...results.map(({ id }) => id.length));
  const detail = (label: string, text: string): string => `      ${paint.bold(label.padStart(width))}  ${text}`;
  const lines = results.flatMap((result) => {
    const all = [result, ...result.others];
    const shown = all
      .slice(0, MAX_SHOWN)
      .flatMap(({ status, message, fix }) => [
        `${paint[COLORS[status]](status)}  ${result.id.padEnd(width)}  ${message}`,
        ...(fix === undefined ? [] : [detail('fix:', fix)]),
      ]);
    const hidden = all.length - MAX_SHOWN;
    return hidden > 0 ? [...shown, detail('', `And ${hidden} more: --output json lists them all.`)] : shown;
  });
  const totals = STATUSES.flatMap((status) => {
    const amount = results.filter((result) => result.status === status).length;
    return amount === 0 ? [] : [`${amount} ${TOTALS[status]}`];
  });
  const failures = results.filter(({ status }) => status === 'fail');
  const advice = failures.length > 1 ? ` Start with ${failures[0]?.id}: the others may follow from it.` : '';
  return `${lines.join('\n')}\n\n${totals.join(', ')}.${advice}\n`;
}
