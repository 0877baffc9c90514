import { expect, test } from 'vitest';
import { HostsFilePace } from '../../../../src/controller/writers/hosts-file-pace.ts';

/** The cooldown after `seconds` of evenly spaced changes, and `quietMs` more. */
function cooldownAfter({ names, perSecond, seconds = 10, quietMs = 0 }) {
  const pace = new HostsFilePace();
  for (let change = 1; change <= perSecond * seconds; change++) pace.changed((1000 * change) / perSecond);
  return pace.cooldownMs(names, 1000 * seconds + quietMs);
}

test.for([
  { names: 20, perSecond: 19 },
  { names: 5_000, perSecond: 10 },
  { names: 20_000, perSecond: 10 },
  { names: 20_000, perSecond: 200, quietMs: 5_000 },
])('each change is written at once with %j', (load) => {
  expect(cooldownAfter(load)).toBe(0);
});

test.for([
  { names: 20, perSecond: 30 },
  { names: 100_000, perSecond: 5 },
])('steady changes are paced with %j', (load) => {
  expect(cooldownAfter(load)).toBeGreaterThan(0);
});

test('a burst is paced, and more so the more names CoreDNS must reload', () => {
  const burst = (names) => cooldownAfter({ names, perSecond: 200, seconds: 0.25 });
  expect([0, 5_000, 20_000, 200_000].map(burst)).toEqual([100, 200, 250, 250]);
});
