// Whether the `view` of a server block lets in the query for a name's address. Only name() and type() can be known.
import { goRegExp } from '../../lib/regexp.ts';
import type { Directive } from './corefile.ts';

/** With these values "and" is the least of two, "or" is the greatest, and "not" is the rest to 1. */
export const NEVER = 0;
const SOMETIMES = 0.5;
export const ALWAYS = 1;

type Filter = (name: string) => number;

/** In characters. It bounds the depth of our recursion. */
const MAX_EXPRESSION = 4_000;
/** The loosest first. */
const CONNECTIVES = [
  [/\|\||\bor\b/, Math.max],
  [/&&|\band\b/, Math.min],
] as const;
const STRING = /'((?:[^'\\]|\\.)*)'/g;
const COMPARISON = /^(name|type)\(\)\s*(not |!)?(==?|in|matches|startsWith|endsWith|contains)\s*('_*'|\[_*\])$/;

/** A block with no view lets in every query. */
export function viewFilter(plugins: readonly Directive[]): Filter {
  const filters = plugins
    .flatMap(({ name, body }) => (name === 'view' ? body : []))
    .map(({ args }) => compile(args.join(' ')));
  return (name) => filters.reduce((least, filter) => Math.min(least, filter(`${name}.`)), ALWAYS);
}

function compile(expression: string): Filter {
  if (expression.length > MAX_EXPRESSION) return () => SOMETIMES;
  const text = expression.trim();
  const outline = outlineOf(text);
  for (const [connective, combine] of CONNECTIVES) {
    const match = connective.exec(outline);
    if (!match) continue;
    const left = compile(text.slice(0, match.index));
    const right = compile(text.slice(match.index + match[0].length));
    return (name) => combine(left(name), right(name));
  }
  const [negation] = /^(!|not\b)/.exec(text) ?? [];
  if (negation) return not(compile(text.slice(negation.length)));
  if (/^\(_*\)$/.test(outline)) return compile(text.slice(1, -1));

  const [, subject, negated, operator] = COMPARISON.exec(outline) ?? [];
  const operands = Array.from(text.matchAll(STRING), ([, value = '']) => value.replace(/\\(.)/g, '$1'));
  const holds = operator && comparison(operator, operands);
  if (!holds) return () => SOMETIMES;
  const filter: Filter = (name) => (holds(subject === 'name' ? name : 'A') ? ALWAYS : NEVER);
  return negated ? not(filter) : filter;
}

function comparison(operator: string, operands: readonly string[]): ((value: string) => boolean) | undefined {
  const [operand = ''] = operands;
  if (operator === 'startsWith') return (value) => value.startsWith(operand);
  if (operator === 'endsWith') return (value) => value.endsWith(operand);
  if (operator === 'contains') return (value) => value.includes(operand);
  if (operator !== 'matches') return (value) => operands.includes(value);
  const pattern = goRegExp(operand);
  return pattern && ((value) => pattern.test(value));
}

function not(filter: Filter): Filter {
  return (name) => ALWAYS - filter(name);
}

/** The text with `_` for each character inside quotes or brackets, so that only its top level can be matched. */
function outlineOf(text: string): string {
  let depth = 0;
  const unquoted = text.replace(STRING, (string) => `'${'_'.repeat(string.length - 2)}'`);
  return unquoted.replace(/./gs, (character) => {
    if (')]'.includes(character)) depth--;
    const shown = depth > 0 ? '_' : character;
    if ('(['.includes(character)) depth++;
    return shown;
  });
}
