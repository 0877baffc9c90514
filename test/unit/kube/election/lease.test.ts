import { expect, test } from 'vitest';
import { acquirableAt, observe } from '../../../../src/kube/election/lease.ts';

const HOUR = 3_600_000;

test.for([
  [2 ** 31 - 1, 15_000, HOUR],
  [7_200, 3 * HOUR, 2 * HOUR],
  [undefined, 15_000, 15_000],
  [1, 15_000, 1_000],
])('a holder with a duration of %s s, where ours is %i ms, is waited out for %i ms', ([seconds, ownMs, waitMs]) => {
  const lease = { spec: { holderIdentity: 'other', leaseDurationSeconds: seconds } };
  expect(acquirableAt(observe(undefined, lease, 0, ownMs), 'us')).toBe(waitMs);
});
