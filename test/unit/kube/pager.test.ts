import fc from 'fast-check';
import { expect, test } from 'vitest';
import { nextLimit } from '../../../src/kube/pager.ts';

test.for([
  ['a quick server', { bytes: 50_000, waitMs: 5, transferMs: 10 }, 500],
  ['a page that came all at once', { bytes: 50_000, waitMs: 5, transferMs: 0 }, 500],
  ['a server that is slow to answer', { bytes: 50_000, waitMs: 3_500, transferMs: 10 }, 2_000],
  ['large objects', { bytes: 1024 * 1024, waitMs: 3_500, transferMs: 10 }, 150],
  ['a slow link', { bytes: 50_000, waitMs: 3_500, transferMs: 12_000 }, 25],
])('the page after one of 50 objects, with %s', ([, cost, limit]) => {
  expect(nextLimit(50, cost, 30_000)).toBe(limit);
});

test('a page has at least one object, and at the speed of the last it takes under half its deadline', () => {
  const ms = fc.integer({ min: 0, max: 30_000 });
  const deadline = fc.constantFrom(5_000, 30_000);
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 2_000 }), ms, ms, deadline, (objects, waitMs, transferMs, deadlineMs) => {
      const limit = nextLimit(objects, { bytes: objects * 100, waitMs, transferMs }, deadlineMs);
      expect(limit).toBeGreaterThanOrEqual(1);
      if (limit > 1) expect((limit * transferMs) / objects).toBeLessThan(deadlineMs / 2);
    }),
  );
});
