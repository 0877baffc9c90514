import { expect, test } from 'vitest';
import { resyncForever } from '../../../../src/controller/loop/resync.ts';
import { pass, useFakeClock } from '../../../support/fake-clock.ts';

test('replicas that start together resync at different moments, each within the period', async () => {
  const metrics = { resyncCorrections: { inc() {} } };
  const context = { settings: { dnsSyncPeriod: 600_000 }, metrics, signal: useFakeClock() };
  const began = performance.now();
  const moments = [];
  const input = { refresh: async () => 0 };
  for (let replica = 0; replica < 10; replica++) {
    void resyncForever(context, input, () => moments.push(performance.now() - began));
  }
  await pass(600_000);
  expect(moments).toHaveLength(10);
  expect(moments[0]).toBeGreaterThanOrEqual(450_000);
  expect(moments.at(-1) - moments[0]).toBeGreaterThan(15_000);
});
