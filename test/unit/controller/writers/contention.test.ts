import { expect, test } from 'vitest';
import { Contention } from '../../../../src/controller/writers/contention.ts';

function afterRepairs(times) {
  const contention = new Contention();
  contention.found('goal');
  for (const time of times) contention.wrote('goal', time);
  return contention;
}

test('a few edits, or many far apart, are repaired at once', () => {
  expect(afterRepairs([0, 1, 2, 3]).delayMs('goal', 4)).toBe(0);
  expect(afterRepairs([0, 10_000, 20_000, 30_000, 40_000, 50_000]).delayMs('goal', 50_001)).toBe(0);
});

test('in a contest repairs wait, and a real change does not', () => {
  const contention = afterRepairs([0, 1, 2, 3, 4]);
  expect(contention.delayMs('goal', 4)).toBe(2_000);
  expect(contention.delayMs('new goal', 4)).toBe(0);
});

test('a contest ends after half a minute with no repair', () => {
  const contention = afterRepairs([0, 1, 2, 3, 4, 20_000, 40_000]);
  expect(contention.remainingMs(69_999)).toBe(1);
  expect(contention.remainingMs(70_000)).toBe(0);
});
