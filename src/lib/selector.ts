import { isObjectName } from './names.ts';

type Requirement =
  | { readonly key: string; readonly operator: 'exists' | 'absent' }
  | { readonly key: string; readonly operator: 'in' | 'notin'; readonly values: readonly string[] }
  | { readonly key: string; readonly operator: '<' | '>'; readonly bound: bigint };

/** A Kubernetes label selector. With no requirements it matches everything. */
export interface Selector {
  readonly text: string;
  readonly requirements: readonly Requirement[];
}

const LABEL_PART = /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;
const PRESENCE = /^(!?)\s*([\w./-]+)$/;
const EQUALITY = /^([\w./-]+)\s*(==?|!=)\s*(\S*)$/;
const MEMBERSHIP = /^([\w./-]+)\s+(in|notin)\s*\((.*)\)$/s;
const COMPARISON = /^([\w./-]+)\s*([<>])\s*(\d+)$/;
const COMMA_OUTSIDE_PARENTHESES = /,(?![^(]*\))/;

/** Returns undefined where the text is not a valid selector. */
export function parseSelector(text: string): Selector | undefined {
  const terms = text.trim() === '' ? [] : text.split(COMMA_OUTSIDE_PARENTHESES);
  const requirements = terms.map((term) => parseRequirement(term.trim()));
  return requirements.every(isValid) ? { text: text.trim(), requirements } : undefined;
}

export function matchesSelector(selector: Selector, labels: Readonly<Record<string, string>>): boolean {
  return selector.requirements.every((requirement) =>
    holds(requirement, Object.hasOwn(labels, requirement.key) ? labels[requirement.key] : undefined),
  );
}

function parseRequirement(term: string): Requirement | undefined {
  const presence = PRESENCE.exec(term);
  if (presence) return { key: presence[2] ?? '', operator: presence[1] ? 'absent' : 'exists' };

  const [, key = '', operator, operand = ''] =
    EQUALITY.exec(term) ?? MEMBERSHIP.exec(term) ?? COMPARISON.exec(term) ?? [];
  if (operator === undefined) return undefined;
  if (operator === '<' || operator === '>') return { key, operator, bound: BigInt(operand) };
  const values = operand.split(',').map((value) => value.trim());
  return { key, operator: operator === '!=' || operator === 'notin' ? 'notin' : 'in', values };
}

function isValid(requirement: Requirement | undefined): requirement is Requirement {
  if (!requirement) return false;
  const slash = requirement.key.indexOf('/');
  const values = 'values' in requirement ? requirement.values : [];
  return (
    (slash < 0 || isObjectName(requirement.key.slice(0, slash))) &&
    LABEL_PART.test(requirement.key.slice(slash + 1)) &&
    values.every((value) => value === '' || LABEL_PART.test(value))
  );
}

function holds(requirement: Requirement, value: string | undefined): boolean {
  if (value === undefined) return requirement.operator === 'absent' || requirement.operator === 'notin';
  switch (requirement.operator) {
    case 'exists':
      return true;
    case 'absent':
      return false;
    case 'in':
      return requirement.values.includes(value);
    case 'notin':
      return !requirement.values.includes(value);
    case '<':
      return /^\d+$/.test(value) && BigInt(value) < requirement.bound;
    case '>':
      return /^\d+$/.test(value) && BigInt(value) > requirement.bound;
  }
}
