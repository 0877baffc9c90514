import { expect, test } from 'vitest';
import { acquirableAt, checkpointOf, observe, released } from '../../../../src/kube/election/lease.ts';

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

test('a checkpoint counts only for the release that left it', () => {
  const checkpoint = { version: '7', digest: 'abc' };
  const lease = released({ spec: { holderIdentity: 'us' } }, new Date(0), checkpoint);
  expect(checkpointOf(lease)).toEqual(checkpoint);
  // client-go and the first release keep annotations that they do not know.
  const later = (spec) => checkpointOf({ ...lease, spec: { ...lease.spec, ...spec } });
  expect(later({ renewTime: '2000-01-01T00:00:00.000000Z' })).toBeUndefined();
  expect(later({ holderIdentity: 'other' })).toBeUndefined();
});

test.for(['', '{', 'null', '[]', '{"version":7,"digest":{}}'])('the annotation %j is no checkpoint', (text) => {
  expect(checkpointOf({ metadata: { annotations: { 'tunnel-dns-controller/checkpoint': text } } })).toBeUndefined();
});
