import { createColors } from 'picocolors';
import { groupBy } from '../lib/collections.ts';
import { PRODUCT } from '../lib/product.ts';
import { capped, printable, printableLines } from '../lib/text.ts';
import { CAUSES } from './checks/causes.ts';
import { type Finding, type Result, type Status, worstFirst } from './checks/check.ts';

const COLORS = { fail: 'red', warn: 'yellow', skip: 'dim', pass: 'green' } as const;
/** For each cause, in text. JSON has them all. */
const MAX_SHOWN = 3;
const INDENT = ' '.repeat('fail  '.length);
const WIDTH = 80 - INDENT.length;
const COMMAND = new RegExp(`(?<=^|: )(?:kubectl|${PRODUCT}) .*`);
const SHELL_WORD = /(?:'[^']*'|\\.|\S)+/g;

export function wantsColor(output: { isTTY?: boolean }, env: Readonly<Record<string, string | undefined>>): boolean {
  return output.isTTY === true && !env.NO_COLOR && env.TERM !== 'dumb';
}

export function formatReport(results: readonly Result[], format: 'text' | 'json', color: boolean): string {
  return format === 'text'
    ? formatText(results, color)
    : `${JSON.stringify({ checks: results.map(toJson) }, null, 2)}\n`;
}

function toJson({ id, findings: all }: Result): object {
  const fields = ({ status, cause, message, fix = '' }: Finding, before?: string, after?: string): object => ({
    status,
    cause,
    message: printable([cause && CAUSES[cause], before, message, after].filter(Boolean).join(' ')),
    fix: printable(fix).trim(),
  });
  const [worst] = all;
  const more = worst.cause ? all.filter(({ status }) => status === worst.status).length - 1 : 0;
  const findings = all
    .filter(({ status }) => status !== 'pass')
    .map((each) => ({ subject: printable(each.subject ?? 'cluster'), site: each.site, ...fields(each) }));
  return { id, ...fields(worst, worst.summary, more > 0 ? `(and ${more} more)` : ''), findings };
}

/** The faults, whichever checks found them. Then what was skipped, and how much passed. */
function formatText(results: readonly Result[], color: boolean): string {
  const withStatus = (status: Status): Result[] => results.filter(({ findings }) => findings[0].status === status);

  const findings = results.flatMap((result) => result.findings);
  const skips = [...groupBy(withStatus('skip'), (result) => result.findings[0].message)].map(([why, checks]) =>
    block('skip', wrap(`${checks.map(({ id }) => id).join(', ')}: ${why}`), color),
  );
  const passed = withStatus('pass').length;
  const ran = `${results.length - withStatus('skip').length} checks${skips.length > 0 ? ' that ran' : ''}`;
  const passes = passed > 0 ? block('pass', [`${passed} of ${ran}.`], color) : '';
  return [formatFaults(findings, color), skips.join('') + passes].filter(Boolean).join('\n');
}

/** One block for each cause, the worst first. */
export function formatFaults(findings: readonly Finding[], color: boolean): string {
  const { bold } = createColors(color);
  const blocks = [...groupBy(findings.toSorted(worstFirst), ({ cause }) => cause)].map(([cause, same]) =>
    block(same[0].status, [bold(CAUSES[cause]), ...details(same), `See docs/troubleshooting.md#${cause}`], color),
  );
  return blocks.join('\n');
}

/** Only what was seen, a line for each. */
export function formatSymptoms(findings: readonly Finding[]): string {
  const lines = [...groupBy(findings, ({ cause }) => cause).values()].flatMap((same) =>
    capped([...new Set(same.map(({ message }) => message))], MAX_SHOWN),
  );
  return printableLines(lines.map((line) => `  ${line}`));
}

function block(status: Status, lines: string[], color: boolean): string {
  return `${createColors(color)[COLORS[status]](status)}  ${lines.join(`\n${INDENT}`)}\n`;
}

/** What was seen, and after it each fix once. */
function details(findings: readonly Finding[]): string[] {
  const distinct = [...groupBy(findings, ({ summary, message }) => summary ?? message).values()].map(
    ([first]) => first,
  );
  const lines = [...groupBy(distinct.slice(0, MAX_SHOWN), ({ fix }) => fix)].flatMap(([fix, same]) => {
    const seen = same.flatMap(({ summary, message }) => wrap([summary, message].filter(Boolean).join(' ')));
    const [command = ''] = COMMAND.exec(fix) ?? [];
    const advice = fix.slice(0, fix.length - command.length);
    return [...seen, ...wrap(`Fix: ${advice}`), ...wrapCommand(command)];
  });
  const hidden = distinct.length - MAX_SHOWN;
  return hidden > 0 ? [...lines, `And ${hidden} more: --output json lists them all.`] : lines;
}

function wrap(text: string, word = /\S+/g, width = WIDTH): string[] {
  const lines: string[] = [];
  for (const next of printable(text).match(word) ?? []) {
    const fits = `${lines.at(-1)} ${next}`.length <= width && lines.length > 0;
    lines.push(fits ? `${lines.pop()} ${next}` : next);
  }
  return lines;
}

/** Only between words, and with a backslash, so that it can be pasted. */
function wrapCommand(command: string): string[] {
  const lines = wrap(command, SHELL_WORD, WIDTH - '   \\'.length);
  return lines.map((line, index) => `  ${line}${index < lines.length - 1 ? ' \\' : ''}`);
}
