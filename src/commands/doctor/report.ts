import { createColors } from 'picocolors';
import { type Result, STATUSES } from './checks/check.ts';

const COLORS = { fail: 'red', warn: 'yellow', skip: 'dim', pass: 'green' } as const;
const TOTALS = { fail: 'failed', warn: 'warned', skip: 'skipped', pass: 'passed' } as const;

export function wantsColor(output: { isTTY?: boolean }, env: Readonly<Record<string, string | undefined>>): boolean {
  return output.isTTY === true && !env.NO_COLOR && env.TERM !== 'dumb';
}

export function formatReport(results: readonly Result[], format: 'text' | 'json', color: boolean): string {
  if (format === 'text') return formatText(results, color);
  const checks = results.map(({ id, status, fix = '', ...result }) => ({ id, status, message: summary(result), fix }));
  return `${JSON.stringify({ checks }, null, 2)}\n`;
}

function summary({ message, more }: Pick<Result, 'message' | 'more'>): string {
  return more ? `${message} (and ${more} more)` : message;
}

/** No line is wrapped, so that a fix can be copied whole. */
function formatText(results: readonly Result[], color: boolean): string {
  const paint = createColors(color);
  const width = Math.max(...results.map(({ id }) => id.length));
  const lines = results.flatMap(({ id, status, fix, ...result }) => [
    `${paint[COLORS[status]](status)}  ${id.padEnd(width)}  ${summary(result)}`,
    ...(fix === undefined ? [] : [`      ${paint.bold('fix:'.padStart(width))}  ${fix}`]),
  ]);
  const totals = STATUSES.flatMap((status) => {
    const amount = results.filter((result) => result.status === status).length;
    return amount === 0 ? [] : [`${amount} ${TOTALS[status]}`];
  });
  const failures = results.filter(({ status }) => status === 'fail');
  const advice = failures.length > 1 ? ` Start with ${failures[0]?.id}: the others may follow from it.` : '';
  return `${lines.join('\n')}\n\n${totals.join(', ')}.${advice}\n`;
}
