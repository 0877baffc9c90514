import { describe, expect, test } from 'vitest';
import { reportStaleInputs } from '../../../../src/controller/status/stale-inputs.ts';
import { Reflector } from '../../../../src/kube/cache/reflector.ts';
import { NODES } from '../../../../src/kube/resources.ts';
import { answer, FakeApi, hang, refuse, replyAfter, serveAfter } from '../../../support/fake-api.ts';
import { pass, timeUntil, useFakeClock } from '../../../support/fake-clock.ts';

const errorEvent = (code) => ({ type: 'ERROR', object: { code } });
const namesOf = (count) => Array.from({ length: count }, (_, index) => `n${index}`);

function launch(...names) {
  const signal = useFakeClock();
  const api = new FakeApi();
  for (const name of names) api.put(name);
  const seen = { failures: [], problems: [], states: [] };
  const cache = new Reflector({
    client: api.client,
    resource: NODES,
    scope: {},
    select: ({ address }) => ({ address }),
    signal,
    onCurrent() {},
    onRestart() {},
    onFailure: (error) => seen.failures.push(error.message),
  });
  const cached = () => [...cache.entries.keys()].sort().join(' ');
  cache.onChange(() => seen.states.push(cached()));
  void cache.run();
  void reportStaleInputs([cache], signal, (problems) => {
    seen.problems = problems;
  });
  return { api, cache, cached, seen };
}

/** Returns when the first watch has long been open. */
async function start(...names) {
  const world = launch(...names);
  await pass(15_000);
  expect(world.cache.current).toBe(true);
  world.api.calls.length = 0;
  return world;
}

async function refresh(cache) {
  const corrections = cache.refresh();
  await pass(1_000);
  return corrections;
}

test('a healthy cache lists once, and then only renews its watch and asks for the version', async () => {
  const { api, seen } = launch('a');
  await pass(600_000);
  expect(api.callsOf('list')).toHaveLength(1);
  expect(api.callsOf('check')).toEqual([]);
  expect(api.callsOf('watch').length).toBeLessThanOrEqual(21);
  expect(api.callsOf('probe').length).toBeLessThanOrEqual(22);
  expect(seen).toEqual({ failures: [], problems: [], states: ['a'] });
});

describe('a check', () => {
  test('that finds nothing reads no object, and announces nothing', async () => {
    const { api, cache, seen } = await start('a', 'b');
    api.put('a');
    expect(await refresh(cache)).toBe(0);
    expect([api.callsOf('check').length, api.callsOf('read'), api.callsOf('list')]).toEqual([1, [], []]);
    expect(seen.states).toEqual(['a b']);
  });

  test('finds each kind of lost event, and reads only those objects', async () => {
    const { api, cache, cached } = await start('changed', 'deleted', 'same');
    const same = cache.entries.get('same').value;
    api.put('changed', { address: 'new' }, { lost: true });
    api.put('joined', {}, { lost: true });
    api.delete('deleted', { lost: true });
    expect(await refresh(cache)).toBe(3);
    expect([cached(), cache.entries.get('changed').value]).toEqual(['changed joined same', { address: 'new' }]);
    expect(cache.entries.get('same').value).toBe(same);
    expect([api.callsOf('read').length, api.callsOf('list')]).toEqual([2, []]);
  });

  test('lists all objects where many differ', async () => {
    const { api, cache } = await start();
    for (const name of namesOf(21)) api.put(name, {}, { lost: true });
    expect(await refresh(cache)).toBe(21);
    expect([api.callsOf('read'), api.callsOf('list').length]).toEqual([[], 1]);
  });

  test('finds a change that got the version of an undone one', async () => {
    const { api, cache } = await start('a');
    const backup = api.version();
    const undone = api.put('a', { address: 'undone' });
    await pass(2_000);
    api.restore(backup);
    const real = api.put('a', { address: 'real' }, { lost: true });
    expect(real.metadata.resourceVersion).toBe(undone.metadata.resourceVersion);
    expect(await refresh(cache)).toBe(1);
    expect(cache.values).toEqual([{ address: 'real' }]);
  });

  test.for(['check', 'read'])('whose %s is slow undoes nothing that the watch brought meanwhile', async (verb) => {
    const { api, cache, seen } = await start('leaves');
    api.put('leaves', { address: 'new' }, { lost: true });
    api.inject(verb, replyAfter(5_000));
    const corrections = cache.refresh();
    await pass(1_000);
    api.delete('leaves');
    api.put('joins');
    await pass(10_000);
    expect([await corrections, seen.states]).toEqual([0, ['leaves', '', 'joins']]);
  });

  test('changes nothing until its last page is there', async () => {
    const { api, cache, cached } = await start('a', 'b', 'c');
    api.pageSize = 1;
    api.delete('a', { lost: true });
    api.put('b');
    const recover = api.inject('check', (call, serve) => (call.query.continue ? refuse(500)(call) : serve()));
    const corrections = cache.refresh();
    await pass(20_000);
    expect([cached(), cache.current]).toEqual(['a b c', false]);
    recover();
    await pass(10_000);
    expect([await corrections, cached(), cache.current]).toEqual([1, 'b c', true]);
  });

  test('serves a new leader only if it began after the last one stopped', async () => {
    const { api, cache, cached } = await start('a');
    api.inject('check', replyAfter(2_000));
    const before = performance.now();
    void cache.refresh();
    await pass(1_000);
    api.delete('a', { lost: true });
    const caughtUp = cache.catchUp(performance.now()).then(cached);
    await pass(5_000);
    expect(await caughtUp).toBe('');
    await cache.catchUp(before);
    expect(api.callsOf('check')).toHaveLength(2);
  });

  test('is stale when it stands still, but not while it is only long', async () => {
    const { api, cache, seen } = await start(...namesOf(5));
    api.pageSize = 1;
    const recover = api.inject('check', serveAfter(20_000));
    void cache.refresh();
    await pass(95_000);
    expect(seen).toMatchObject({ problems: [], failures: [] });
    await pass(10_000);
    recover();
    api.inject('check', hang);
    cache.refresh().catch(() => {});
    expect(await timeUntil(() => seen.problems.length > 0)).toBeLessThanOrEqual(31_050);
  });
});

describe('a join does not wait for the check', () => {
  test.for([500, 410])('after a watch failed with %i', async (code) => {
    const { api, cache, cached } = await start('a', 'b');
    api.delete('a', { lost: true });
    api.put('b');
    api.inject('check', serveAfter(20_000));
    api.sendToWatches(errorEvent(code));
    await pass(1_000);
    api.put('joined');
    await pass(1);
    expect([cached(), cache.current]).toEqual(['a b joined', false]);
    await pass(20_000);
    expect([cached(), cache.current]).toEqual(['b joined', true]);
    expect(api.callsOf('check')).toHaveLength(1);
  });
});

describe('a broken server is retried at a bounded rate, reported after 30 s, and outlasted', () => {
  const ALL = 'watch probe check read list';

  test.for([
    ['403', ALL, refuse(403), /HTTP 403.*Grant the verb/],
    ['500', ALL, refuse(500), /HTTP 500/],
    ['410 for every watch', 'watch', refuse(410), /HTTP 410/],
    ['a reply that is not JSON', ALL, answer('<html>\n'), /not a JSON object/],
    ['JSON that is no event', 'watch', answer('{}\n'), /not a watch event/],
    ['an error in the stream', 'watch', answer(`${JSON.stringify(errorEvent(500))}\n`), /HTTP 500/],
    ['a watch that ends at once', 'watch', answer(''), /ended at once/],
  ])('%s', async ([, verbs, fault, cause]) => {
    const { api, cache, cached, seen } = await start('a');
    const recover = api.inject(verbs, fault);
    api.endWatches();
    await pass(29_000);
    expect(seen.problems).toEqual([]);
    await pass(5_000);
    expect(seen.problems).toMatchObject([{ reason: 'input_stale', subject: 'nodes' }]);
    api.calls.length = 0;
    api.put('b');
    await pass(60_000);
    expect(seen.failures.at(-1)).toMatch(cause);
    expect(seen.problems).toHaveLength(1);
    for (const verb of ['watch', 'check']) expect(api.callsOf(verb).length).toBeLessThanOrEqual(25);
    // Checks take the place of the watch.
    expect(cached()).toBe(verbs === 'watch' ? 'a b' : 'a');
    recover();
    expect(await timeUntil(() => cache.current)).toBeLessThan(11_000);
    expect(cached()).toBe('a b');
  });

  test.for(['watch', 'probe'])('a 429 for a %s holds back the check for its Retry-After', async (verb) => {
    const { api, cache } = await start('a');
    api.inject(verb, refuse(429, 20), 1);
    api.endWatches();
    await pass(19_900);
    expect(api.calls.map((call) => call.verb)).toEqual(['probe', 'watch']);
    expect(await timeUntil(() => cache.current)).toBeLessThan(500);
  });

  test('one watch that ends at once is no failure', async () => {
    const { api, seen } = await start('a');
    api.inject('watch', answer(''), 1);
    api.endWatches();
    await pass(5_000);
    expect([seen.failures, api.callsOf('watch').length]).toEqual([[], 2]);
  });
});

test('a silent watch is given up within 53 s of its start', async () => {
  const { api, cached, seen } = await start();
  api.silenceWatches();
  api.put('a');
  expect(await timeUntil(cached)).toBeLessThan(53_500 - 15_000);
  expect(seen.failures).toEqual([expect.stringMatching(/^cannot watch nodes: no answer/)]);
});

test('a watch that was slow to open is not taken for silent', async () => {
  const { api, seen } = await start();
  api.inject('watch', serveAfter(3_500));
  await pass(200_000);
  expect(api.callsOf('watch').length).toBeGreaterThan(2);
  expect(seen.failures).toEqual([]);
});

test('a server that serves watches, but has lost etcd, is reported within 90 s', async () => {
  const { api, seen } = launch();
  await pass(100);
  api.inject('probe check', hang);
  expect(await timeUntil(() => seen.problems.length > 0)).toBeLessThan(82_000);
});

describe('after a restore of etcd', () => {
  test('a watch that sees nothing wrong is not believed for long', async () => {
    const { api, cache, cached } = await start('old');
    const backup = api.version();
    api.put('undone');
    api.restore(backup);
    await pass(36_000);
    expect([cached(), cache.current]).toEqual(['old', true]);
    api.put('joined');
    await pass(1);
    expect(cached()).toBe('joined old');
  });

  test('no watch is opened on a server that would replay undone changes, and a problem says to restart it', async () => {
    const { api, cache, cached, seen } = await start('old');
    const backup = api.version();
    api.delete('old');
    for (const name of namesOf(5)) api.put(name);
    await pass(1);
    api.silenceWatches();
    const undoneVersion = api.version();
    api.restore(backup);
    const restart = api.inject('probe', ({ query }, serve) =>
      query.resourceVersion === '0' ? { ...serve(), metadata: { resourceVersion: undoneVersion } } : serve(),
    );
    void cache.refresh();
    await pass(300_000);
    expect(seen.problems).toMatchObject([{ fix: expect.stringContaining('Restart kube-apiserver') }]);
    api.put('joined');
    expect(await timeUntil(() => cached() === 'joined old')).toBeLessThan(11_000);
    expect(api.callsOf('watch')).toEqual([]);
    restart();
    await pass(12_000);
    expect([seen.problems, api.callsOf('watch').length > 0]).toEqual([[], true]);
  });
});
