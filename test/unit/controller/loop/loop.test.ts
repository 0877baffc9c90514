import { expect, onTestFinished, test, vi } from 'vitest';
import { Loop } from '../../../../src/controller/loop/loop.ts';
import { Metrics } from '../../../../src/telemetry/metrics.ts';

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

test.for(['unchanged', 'written'])('slow plans in a row bring a pause, where the result is %s', async (result) => {
  let time = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => time);
  onTestFinished(() => clock.mockRestore());
  const stop = new AbortController();
  const starts = [];
  const reconcile = async () => {
    time += 50;
    if (starts.push(Date.now()) === 8) stop.abort();
    return { result, requeueAfterMs: 0 };
  };
  const context = { log: { child: () => ({}) }, metrics: new Metrics(), signal: stop.signal };
  const loop = new Loop(context, { name: 'hosts-file', target: 'hosts-file', inputs: [], cooldownMs: 0, reconcile });
  loop.wake();
  await loop.run();
  expect(starts.at(-1) - starts.at(-2)).toBeGreaterThan(200);
});
