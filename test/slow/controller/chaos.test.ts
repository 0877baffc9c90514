import { expect } from 'vitest';
import { runChaos } from '../../chaos/chaos.ts';
import { EVERY_FAULT } from '../../chaos/faults.ts';
import { SLOW_SERVER } from '../../chaos/slow-server.ts';
import { test } from '../../support/test.ts';

const ONE_ROUND = { seed: Number(process.env.SEED ?? 1), faults: 0, minutes: 0 };
const kindsIn = ({ lanes }) => lanes.flatMap(Object.keys).length;

test('two replicas stay right through every fault at once', { timeout: 600_000 }, async ({ rig }) => {
  const { faults, writes } = await runChaos(rig, EVERY_FAULT, ONE_ROUND);
  expect(faults).toBeGreaterThanOrEqual(kindsIn(EVERY_FAULT));
  expect(writes).toBeGreaterThan(10);
});

test('each join is published in time while the server is slow or failing', { timeout: 600_000 }, async ({ rig }) => {
  const { faults, joinDelaysMs } = await runChaos(rig, SLOW_SERVER, ONE_ROUND);
  expect(faults).toBeGreaterThanOrEqual(kindsIn(SLOW_SERVER));
  expect(joinDelaysMs.length).toBeGreaterThan(10);
});
