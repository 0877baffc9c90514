import { expect, test } from 'vitest';
import { EventRecorder } from '../../../src/kube/events.ts';
import { FakeApi, loseReply, refuse } from '../../support/fake-api.ts';
import { pass, useFakeClock } from '../../support/fake-clock.ts';

function start() {
  const signal = useFakeClock();
  const [api, failures] = [new FakeApi(), []];
  const recorder = new EventRecorder(api.client, { succeeded() {}, failed: (error) => failures.push(error.message) });
  void recorder.run(signal);
  const about = { kind: 'ConfigMap', namespace: 'kube-system', name: 'records' };
  const warn = (subject, message = 'wrong') =>
    recorder.record({ about, type: 'Warning', reason: 'Refused', subject, message });
  return { api, failures, warn };
}

test('a warning that repeats is one Event, whose count and message are updated every 5 s', async () => {
  const { api, warn } = start();
  for (let round = 1; round <= 20; round++) {
    warn('a', `round ${round}`);
    await pass(500);
  }
  await pass(6_000);
  expect(api.objects()).toMatchObject([{ count: 20, message: 'round 20' }]);
  expect(api.calls.map(({ verb }) => verb)).toEqual(['create', 'patch', 'patch']);
  expect(api.calls[1].at - api.calls[0].at).toBeGreaterThanOrEqual(5_000);
});

test('an Event that has expired is created again, with the whole count', async () => {
  const { api, warn, failures } = start();
  warn('a');
  await pass(10_000);
  api.delete(api.objects()[0].metadata.name);
  warn('a');
  await pass(1_000);
  expect([api.objects(), failures]).toMatchObject([[{ count: 2 }], []]);
});

test('a create whose reply was lost makes no second Event', async () => {
  const { api, warn, failures } = start();
  api.inject('create', loseReply, 1);
  warn('a');
  await pass(10_000);
  warn('a');
  await pass(1_000);
  expect([api.objects(), failures]).toMatchObject([[{ count: 2 }], []]);
});

test('without the right to patch, the log names it, and other Events are still sent', async () => {
  const { api, warn, failures } = start();
  api.inject('patch', refuse(403));
  warn('a');
  await pass(10_000);
  warn('a');
  warn('b');
  await pass(3_600_000);
  expect(api.objects()).toMatchObject([{ count: 1 }, { count: 1 }]);
  expect(failures).toEqual([expect.stringContaining('Grant the verb "patch" on the resource "events"')]);
});

test('an Event is tried five times, and then the next one is', async () => {
  const { api, warn, failures } = start();
  api.inject('create', refuse(500), 5);
  warn('a', 'lost');
  warn('b', 'sent');
  await pass(10_000);
  expect([api.objects(), failures.length]).toMatchObject([[{ message: 'sent' }], 1]);
});

test('of a flood, 1,000 wait, and at most ten a second are sent', async () => {
  const { api, warn, failures } = start();
  for (let index = 0; index < 1_002; index++) warn(`n${index}`);
  await pass(2_000);
  expect(failures).toEqual(Array(2).fill(expect.stringContaining('an Event was dropped')));
  expect(api.calls.length).toBeGreaterThan(15);
  expect(api.calls.length).toBeLessThanOrEqual(20);
});
