import { expect, test } from 'vitest';
import { matchesSelector, parseSelector } from '../../../src/lib/selector.ts';

const LABELS = { 'openyurt.io/zone': 'a', size: '5', empty: '' };

test.for([
  ['openyurt.io/zone=a', true],
  [' openyurt.io/zone == a ', true],
  ['openyurt.io/zone=A', false],
  ['openyurt.io/zone!=a', false],
  ['missing!=a', true],
  ['empty=', true],
  ['missing=', false],
  ['size', true],
  ['!size', false],
  ['! missing', true],
  ['constructor', false],
  ['size in (4, 5),empty', true],
  ['size in (4,5),!empty', false],
  ['size notin(4,5)', false],
  ['missing notin (4)', true],
  ['size>4,size<6', true],
  ['size>5', false],
  ['openyurt.io/zone<5', false],
])('%j matches: %s', ([text, expected]) => {
  expect(matchesSelector(parseSelector(text), LABELS)).toBe(expected);
});

test.for([
  '=a',
  'a=b,',
  'a=b c',
  'a=b=c',
  'a in b',
  'a in (b',
  'a in (b c)',
  'a>b',
  '!a=b',
  'a/b/c',
  'A.io/b',
  '-a',
  'a: b',
  `a=${'b'.repeat(64)}`,
])('%j is refused', (text) => {
  expect(parseSelector(text)).toBeUndefined();
});
