import { expect, onTestFinished, test, vi } from 'vitest';
import { Loop } from '../../../../src/controller/loop/loop.ts';
import { Metrics } from '../../../../src/telemetry/metrics.ts';
import { pass, useFakeClock } from '../../../support/fake-clock.ts';

test.for([
  ['prepare', false],
  ['reconcile', true],
])('after an hour in %s, stuck is %s', async ([step, stuck]) => {
  const hanging = vi.fn(() => new Promise(() => {}));
  const reconciler = { name: 'records', target: 'configmap', inputs: [], [step]: hanging };
  const context = { log: { child: () => ({}) }, metrics: new Metrics(), signal: new AbortController().signal };
  const loop = new Loop(context, reconciler);
  void loop.run();
  loop.wake();
  await expect.poll(() => hanging).toHaveBeenCalled();

  const clock = vi.spyOn(performance, 'now').mockReturnValue(performance.now() + 3_600_000);
  onTestFinished(() => clock.mockRestore());
  expect(loop.stuck).toBe(stuck);
});

test.for([
  ['written', 1],
  ['blocked', 1],
  ['unchanged', 2],
  ['standby', 2],
])('100 ms after the result "%s" and a change, there have been %i reconciles', async ([result, times]) => {
  useFakeClock();
  const reconcile = vi.fn(async () => ({ result }));
  const context = { log: { child: () => ({}) }, metrics: new Metrics(), signal: new AbortController().signal };
  const loop = new Loop(context, { name: 'records', target: 'configmap', inputs: [], reconcile }, { report() {} });
  void loop.run();
  loop.wake();
  await pass(1);
  loop.wake();
  await pass(100);
  expect(reconcile).toHaveBeenCalledTimes(times);
});
