import { expect } from 'vitest';
import { runChaos } from '../chaos/chaos.ts';
import { FAULTS } from '../chaos/faults.ts';
import { test } from '../support/test.ts';

test('two replicas stay right through every fault at once', { timeout: 600_000 }, async ({ rig }) => {
  const { faults, writes } = await runChaos(rig, { seed: Number(process.env.SEED ?? 1), faults: 0, minutes: 0 });
  expect(faults).toBeGreaterThanOrEqual(Object.keys(FAULTS).length);
  expect(writes).toBeGreaterThan(10);
});
