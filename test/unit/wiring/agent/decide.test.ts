// test/slow/agents has the main paths, on real servers.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { afterRestart, beforeRestart, decide, halts } from '../../../../src/wiring/agent/decide.ts';

const DAY = 24 * 3_600_000;
const NOW = 100 * DAY;
const QUIET = 300_000;
const changeOf = (id: string, restarts = true) => ({ id, restarts });
const approved = (...args: Parameters<typeof changeOf>) => ({ status: 'approved', change: changeOf(...args) });
const HOST = { changedAt: 0, resolverChangedAt: 0, image: 'v1' };
const READY = {
  mode: 'auto',
  retry: 0,
  quietPeriod: QUIET,
  time: NOW,
  verdict: approved('a'),
  host: HOST,
  memory: { version: 1, retry: 0, failed: [] },
  installing: false,
  servers: [],
  lock: 'ours',
};

function outcome(fields: object) {
  const decision = decide({ ...READY, ...fields });
  return decision.step === 'rest' ? decision.status.reason : decision.step;
}

function after(...ends: [id: string, status: string][]) {
  return ends.reduce(
    (memory, [id, status]) =>
      afterRestart(beforeRestart({ ...READY, memory }, changeOf(id)), id, { status, failure: 'not_ready' }),
    READY.memory,
  );
}

test('it writes exactly when it holds the lock, and nothing is running, recent, down or failed', () => {
  const rarely = fc.nat(4).map((number) => number === 0);
  const changedAt = rarely.map((recent) => NOW - QUIET + (recent ? 1 : 0));
  const server = fc.record({ down: rarely, halts: rarely, changedAt });
  const lock = fc.constantFrom('ours', 'ours', 'free', { holder: 'b' });
  const situations = fc.record({ installing: rarely, changedAt, lock, others: fc.array(server, { maxLength: 3 }) });
  fc.assert(
    fc.property(situations, ({ others, changedAt, ...fields }) => {
      const servers = others.map(({ down, ...report }) => ({
        ready: !down,
        report: { ...report, mode: 'auto', retry: 0 },
      }));
      const quiet = [{ changedAt }, ...others].every((each) => each.changedAt === NOW - QUIET);
      const safe =
        fields.lock === 'ours' && !fields.installing && quiet && others.every((each) => !each.down && !each.halts);
      expect(outcome({ ...fields, servers, host: { ...HOST, changedAt } }) === 'write').toBe(safe);
    }),
  );
});

test('a kill at any point after the decision counts as a failure', () => {
  const memory = beforeRestart(READY, changeOf('a'));
  expect([outcome({ memory }), halts({ ...READY, memory })]).toEqual(['aborted', true]);
});

test('another change may follow a failed one, and the others go on once it is proven', () => {
  const failed = { memory: after(['a', 'restored']), verdict: approved('b') };
  expect([outcome(failed), halts({ ...READY, ...failed })]).toEqual(['write', true]);
  const memory = after(['a', 'restored'], ['b', 'written']);
  expect([outcome({ memory }), halts({ ...READY, memory })]).toEqual(['not_ready', false]);
});

test('a host that a person has wired halts nobody', () => {
  expect(halts({ ...READY, memory: after(['a', 'restored']), verdict: { status: 'unchanged' } })).toBe(false);
});

test('a failure from before the retry halts nobody, though its agent is gone', () => {
  const servers = [{ ready: true, report: { halts: true, mode: 'auto', retry: 0, changedAt: 0 } }];
  expect([outcome({ servers }), outcome({ servers, retry: 1 })]).toEqual(['halted', 'write']);
});

test.for<[string, object, string]>([
  ['a tool that writes another text each time', {}, 'contested'],
  ['the same, after a month of waiting', { time: NOW + 30 * DAY }, 'contested'],
  ['an upgrade', { host: { ...HOST, image: 'v2' } }, 'write'],
  ['a change that lasted a week', { time: NOW + 9 * DAY, host: { ...HOST, changedAt: NOW + 8 * DAY } }, 'write'],
  ['undo', { mode: 'undo' }, 'write'],
  ['a patch alone', { verdict: approved('d', false) }, 'write'],
])('after three rounds: %s', ([, fields, expected]) => {
  const memory = after(['a', 'written'], ['b', 'superseded'], ['c', 'written']);
  expect(outcome({ memory, verdict: approved('d'), ...fields })).toBe(expected);
});

test('new nameservers must last for the quiet period, but hold up no undo', () => {
  const host = { ...HOST, resolverChangedAt: NOW - 1 };
  expect([outcome({ host }), outcome({ host, mode: 'undo' })]).toEqual(['quiet_period', 'write']);
});

test('a write that failed is reported through any wait, and is tried again after a pause', () => {
  const writeError = { id: 'a', message: 'EROFS', retryAt: NOW + 1 };
  const later = { writeError, time: NOW + 1 };
  expect([outcome({ writeError }), outcome({ ...later, installing: true })]).toEqual(['host_error', 'host_error']);
  expect(decide({ ...READY, ...later })).toMatchObject({ step: 'write', status: { reason: 'host_error' } });
  expect(outcome({ writeError, verdict: approved('b') })).toBe('write');
});

test('the refusal for a kubelet CA names the value to set', () => {
  const verdict = { status: 'refused', causes: [{ id: 'kubelet_ca', message: 'Choose:\n  --kubelet-ca keep' }] };
  expect(decide({ ...READY, verdict }).status).toMatchObject({
    state: 'refused',
    message: expect.stringMatching(/^Choose: --kubelet-ca keep .*apiserver\.kubeletCa/),
  });
});
