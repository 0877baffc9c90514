import { expect, test } from 'vitest';
import { vocabularyOf } from '../../support/vocabulary.ts';

const SOURCE = `
  // It logs 'stopped leading' and 'silent'.
  log.info({ cause }, 'stopped leading');
  log.warn({ problem: reason, subject }, describe('write_failed', problem));
  restarts = counter('restarts_total', 'Restarts.', ['reason']);
  problems = gauge('problems', 'Problems.', ['kind', "reason"]);
  restart('silent');`;

test.for([
  ['a message', "}, 'stopped leading'", "}, 'lost the Lease'", (words) => words.checkLog('stopped leading')],
  ['a pattern', "}, 'stopped leading'", "}, 'lost the Lease'", (words) => words.checkLog(/^stopped/)],
  ['a field', '{ problem:', '{ fault:', (words) => words.checkLog({ problem: 'write_failed', subject: 'edge-1' })],
  ["a field's value", 'write_failed', 'write_error', (words) => words.checkLog({ problem: 'write_failed' })],
  ['a label', "['reason']", "['why']", (words) => words.checkLabels('restarts_total', { reason: 'silent' })],
  ["a label's value", "('silent')", "('idle')", (words) => words.checkLabels('restarts_total', { reason: 'silent' })],
])('a search for %s fails once it is renamed', ([, from, to, search]) => {
  expect(() => search(vocabularyOf(SOURCE))).not.toThrow();
  expect(() => search(vocabularyOf(SOURCE.replace(from, to)))).toThrow('src has no such');
});

test('a message that is put together from parts is known once it was seen', () => {
  const words = vocabularyOf(SOURCE);
  expect(() => words.checkLog('records written')).toThrow();
  words.learn({ msg: 'records written' });
  expect(() => words.checkLog('records written')).not.toThrow();
});
