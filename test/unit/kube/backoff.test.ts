import { expect, test } from 'vitest';
import { Backoff } from '../../../src/kube/backoff.ts';
import { ApiError } from '../../../src/kube/errors.ts';
import { NODES } from '../../../src/kube/resources.ts';

test.for([2 ** 31 - 1, Number.POSITIVE_INFINITY])('a Retry-After of %s s is honoured for two minutes', (seconds) => {
  expect(new Backoff().next(new ApiError({ verb: 'list', resource: NODES }, 429, {}, seconds))).toBe(120_000);
});

test.for([-1, Number.NaN, 0])('with a Retry-After of %s, waits double up to 5 s, with jitter', (seconds) => {
  const backoff = new Backoff();
  for (const ceilingMs of [200, 400, 800, 1_600, 3_200, 5_000, 5_000]) {
    const ms = backoff.next(new ApiError({ verb: 'list', resource: NODES }, 429, {}, seconds));
    expect(ms).toBeGreaterThanOrEqual(ceilingMs / 2);
    expect(ms).toBeLessThanOrEqual(ceilingMs);
  }
});
