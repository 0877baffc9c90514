import { expect, test } from 'vitest';
import { Backoff } from '../../../src/kube/backoff.ts';
import { ApiError } from '../../../src/kube/errors.ts';
import { NODES } from '../../../src/kube/resources.ts';

test.for([2 ** 31 - 1, Number.POSITIVE_INFINITY])('a Retry-After of %s s is honoured for two minutes', (seconds) => {
  expect(new Backoff().next(new ApiError({ verb: 'list', resource: NODES }, 429, {}, seconds))).toBe(120_000);
});

test('a higher cap holds only for the failures that ask for it', () => {
  const backoff = new Backoff();
  const waits = Array.from({ length: 12 }, () => backoff.next(undefined, 30_000));
  expect(waits.at(-1)).toBeGreaterThanOrEqual(15_000);
  expect(waits.at(-1)).toBeLessThanOrEqual(30_000);
  expect(backoff.next()).toBeLessThanOrEqual(5_000);
});
