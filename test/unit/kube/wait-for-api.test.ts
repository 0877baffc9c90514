import { expect, onTestFinished, test, vi } from 'vitest';
import { ApiError, ConnectionError } from '../../../src/kube/errors.ts';
import { NODES } from '../../../src/kube/resources.ts';
import { waitingForApi } from '../../../src/kube/wait-for-api.ts';
import { timeUntil, useFakeClock } from '../../support/fake-clock.ts';

const ACCESS = { verb: 'list', resource: NODES };
const REFUSED = new ConnectionError(ACCESS, new Error('connect ECONNREFUSED'));
const [FORBIDDEN, UNAVAILABLE] = [403, 503].map((status) => new ApiError(ACCESS, status, {}));
const BUG = new TypeError('a bug');

/** Waits up to a minute for a read that fails with each of `errors` in turn. */
async function wait(errors) {
  useFakeClock();
  const stderr = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => stderr.mockRestore());
  const left = [...errors];
  const read = () => (left.length > 0 ? Promise.reject(left.shift()) : Promise.resolve('read'));
  const results = [];
  const keep = (result) => results.push(result);
  waitingForApi(60_000, read).then(keep, keep);
  const ms = await timeUntil(() => results.length > 0);
  return { result: results[0], ms, lines: stderr.mock.calls.length };
}

test('it waits through each stage of a restart, and says so once', async () => {
  expect(await wait([REFUSED, REFUSED, UNAVAILABLE, FORBIDDEN])).toMatchObject({ result: 'read', lines: 1 });
});

test.for([FORBIDDEN, BUG])('it does not wait for $message', async (error) => {
  expect(await wait([error])).toMatchObject({ result: error, lines: 0 });
});

test('it gives up with the last failure, within one pause after its time', async () => {
  const { result, ms } = await wait(Array(100).fill(REFUSED));
  expect(result).toBe(REFUSED);
  expect(ms).toBeGreaterThanOrEqual(60_000);
  expect(ms).toBeLessThanOrEqual(65_050);
});
