import { expect, test } from 'vitest';
import { growth, steadyGrowth } from '../../support/statistics.ts';

const series = (value: (index: number) => number) => Array.from({ length: 60 }, (_, index) => value(index));

test('a leak is growth by both measures, also when it comes in many steps', () => {
  for (const leak of [series((index) => index), series((index) => index - (index % 10))])
    expect([growth(leak), steadyGrowth(leak)]).toEqual([30, 30]);
});

test('one step up is not steady growth', () => {
  const step = series((index) => (index < 35 ? 97 : 115));
  expect([growth(step), steadyGrowth(step)]).toEqual([18, 0]);
});
