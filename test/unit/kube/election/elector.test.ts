import { describe, expect, test } from 'vitest';
import { Elector } from '../../../../src/kube/election/elector.ts';
import { FakeApi, hang, loseReply, refuse, replyAfter, serveAfter } from '../../../support/fake-api.ts';
import { pass, timeUntil, useFakeClock } from '../../../support/fake-clock.ts';

const DEFAULTS = { durationMs: 15_000, renewDeadlineMs: 10_000, retryPeriodMs: 2_000 };

function world() {
  const signal = useFakeClock();
  const api = new FakeApi();
  function compete(identity = 'us', settings = {}) {
    const [terms, failures] = [[], []];
    const elector = new Elector({
      ...DEFAULTS,
      ...settings,
      client: api.client,
      ref: { namespace: 'kube-system', name: 'lock' },
      identity,
      onTerm: (term) => terms.push(term),
      observer: { succeeded() {}, failed: (error) => failures.push(error.message) },
    });
    const crash = new AbortController();
    const stopped = elector.run(AbortSignal.any([signal, crash.signal]));
    const leading = () => terms.at(-1)?.isActive() ?? false;
    return { elector, terms, failures, leading, stopped, stop: () => crash.abort() };
  }
  const heldBy = (holderIdentity, spec = {}) =>
    api.put('lock', {
      metadata: { labels: { kept: 'yes' } },
      spec: { holderIdentity, leaseDurationSeconds: 15, leaseTransitions: 7, ...spec },
    });
  return { api, compete, heldBy, spec: () => api.get('lock').spec };
}

describe('a standby', () => {
  test.for(['1999-01-01', '2999-01-01'])('waits out the duration in the Lease, though it says %s', async (day) => {
    const { api, compete, heldBy } = world();
    heldBy('other', { leaseDurationSeconds: 40, renewTime: `${day}T00:00:00.000000Z` });
    // Its retry period is of no use here: it must wake for the expiry itself.
    const us = compete('us', { retryPeriodMs: 600_000 });
    expect(await timeUntil(us.leading)).toBe(40_050);
    expect(api.get('lock')).toMatchObject({
      metadata: { labels: { kept: 'yes' } },
      spec: { holderIdentity: 'us', leaseDurationSeconds: 15, leaseTransitions: 8 },
    });
  });

  test('never leads beside a live leader, and takes over within 17 s of its crash', async () => {
    const { compete } = world();
    const leader = compete('leader');
    await timeUntil(leader.leading);
    const standby = compete('standby');
    await pass(120_000);
    expect([leader.terms.length, standby.terms.length]).toEqual([1, 0]);
    leader.stop();
    expect(await timeUntil(standby.leading)).toBeLessThanOrEqual(17_100);
  });

  test.for([
    ['its watch tells it', true, 200],
    ['its watch is silent', false, 2_100],
  ])('takes a released Lease when %s', async ([, notified, withinMs]) => {
    const { compete } = world();
    const leader = compete('leader');
    await timeUntil(leader.leading);
    const standby = compete('standby');
    await pass(4_500);
    leader.stop();
    await Promise.all([leader.stopped.then(() => leader.elector.release()), pass(50)]);
    if (notified) standby.elector.notify();
    expect(await timeUntil(standby.leading)).toBeLessThan(withinMs);
  });

  test('leaves a deleted Lease to its live holder', async () => {
    const { api, compete, spec } = world();
    await timeUntil(compete('leader').leading);
    const standby = compete('standby');
    await pass(1_000);
    api.delete('lock');
    standby.elector.notify();
    await pass(60_000);
    expect([spec().holderIdentity, standby.terms]).toEqual(['leader', []]);
  });

  test('waits out a deleted Lease for our duration, not that of its dead holder', async () => {
    const { api, compete, heldBy } = world();
    heldBy('other', { leaseDurationSeconds: 3_600 });
    const us = compete();
    await pass(1_000);
    api.delete('lock');
    const waitedMs = await timeUntil(us.leading);
    expect(waitedMs).toBeGreaterThanOrEqual(15_000);
    expect(waitedMs).toBeLessThanOrEqual(17_100);
  });

  test('leads although the reply to its acquisition was lost', async () => {
    const { api, compete } = world();
    api.inject('create', loseReply, 1);
    expect(await timeUntil(compete().leading)).toBeLessThan(2_200);
  });
});

describe('a leader', () => {
  async function leader() {
    const all = world();
    const us = all.compete();
    await timeUntil(us.leading);
    all.api.calls.length = 0;
    return { ...all, us };
  }

  test('steps down at its next renewal when another has the Lease, and does not release it', async () => {
    const { us, heldBy, spec } = await leader();
    heldBy('usurper');
    expect(await timeUntil(() => !us.leading())).toBeLessThan(2_100);
    us.stop();
    await Promise.all([us.elector.release(), pass(100)]);
    expect(spec().holderIdentity).toBe('usurper');
  });

  test('repeats a silent renewal before its term ends', async () => {
    const { api, us } = await leader();
    api.inject('update', hang, 1);
    await pass(30_000);
    expect([us.terms.length, us.leading()]).toEqual([1, true]);
    expect(us.failures).toEqual([expect.stringContaining('no answer within 5 s')]);
  });

  test('that cannot renew stops at the renew deadline, and has nothing to catch up on if nobody took over', async () => {
    const { api, us } = await leader();
    const recover = api.inject('update', refuse(500));
    const ledMs = await timeUntil(() => us.terms[0].signal.aborted);
    expect(ledMs).toBeGreaterThan(9_800);
    expect(ledMs).toBeLessThanOrEqual(10_000);
    recover();
    await timeUntil(us.leading);
    expect(us.terms[1].othersStoppedBy).toBe(us.terms[0].othersStoppedBy);
    expect(api.callsOf('get')).toEqual([]);
  });

  test('must catch up if another held the Lease in between', async () => {
    const { api, us, heldBy } = await leader();
    const recover = api.inject('update', refuse(500));
    await pass(20_000);
    heldBy('other');
    heldBy('');
    const releasedAt = performance.now();
    recover();
    await timeUntil(us.leading);
    expect(us.terms[1].othersStoppedBy).toBeGreaterThanOrEqual(releasedAt);
  });
});

describe('on a slow server', () => {
  const ALL = 'get create update';

  test.for([3_500, 6_500])('where each request takes %i ms, one term lasts', async (ms) => {
    const { api, compete } = world();
    api.inject(ALL, serveAfter(ms));
    const us = compete();
    await pass(300_000);
    expect([us.terms.length, us.leading()]).toEqual([1, true]);
    expect(us.failures.join()).not.toContain('so slow');
  });

  test('where no term can last, the failure names the flag that helps', async () => {
    const { api, compete } = world();
    api.inject(ALL, serveAfter(9_000));
    const us = compete();
    await pass(60_000);
    expect(us.failures.at(-1)).toContain('Raise --leader-elect-lease-duration');
    us.stop();
    const longer = compete('longer', { durationMs: 30_000 });
    await pass(300_000);
    expect([longer.terms.length, longer.leading()]).toEqual([1, true]);
  });

  test('a leader that stops takes the time to release the Lease', async () => {
    const { api, compete, spec } = world();
    api.inject(ALL, replyAfter(3_500));
    const us = compete();
    await pass(30_000);
    us.stop();
    await Promise.all([us.stopped.then(() => us.elector.release()), pass(15_000)]);
    expect(spec().holderIdentity).toBe('');
  });

  // client-go up to 0.26 takes over when the Lease has not changed for its own duration, whatever the Lease says.
  test.for([0, 5_000, 7_000, 9_500])(
    'with replies after %i ms, no term outlasts the configured duration',
    async (ms) => {
      const { api, compete, spec } = world();
      const recover = api.inject(ALL, replyAfter(ms));
      const us = compete();
      await pass(60_000);
      const { length } = api.calls;
      await timeUntil(() => api.calls.length > length);
      await pass(10);
      recover();
      api.inject(ALL, hang);
      await pass(Date.parse(spec().renewTime) + Math.max(9_900, ms + 100) - Date.now());
      expect(us.leading()).toBe(true);
      await pass(Date.parse(spec().renewTime) + 14_001 - Date.now());
      expect(us.leading()).toBe(false);
      expect(spec().leaseDurationSeconds).toBe(15);
    },
  );
});
