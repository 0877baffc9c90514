// The timing of a writer and its loop, on a fake clock. test/slow/controller/write-faults has each kind of fault on a real server.
import { expect, test } from 'vitest';
import { Loop } from '../../../../src/controller/loop/loop.ts';
import { Reporter } from '../../../../src/controller/status/reporter.ts';
import { ObjectWriter } from '../../../../src/controller/writers/object-writer.ts';
import { Term } from '../../../../src/kube/election/term.ts';
import { CONFIG_MAPS } from '../../../../src/kube/resources.ts';
import { watch } from '../../../../src/sources/watch.ts';
import { Metrics } from '../../../../src/telemetry/metrics.ts';
import { answer, FakeApi, refuse } from '../../../support/fake-api.ts';
import { pass, timeUntil, useFakeClock } from '../../../support/fake-clock.ts';

const ref = { namespace: 'kube-system', name: 'records' };
const metrics = new Metrics();
const gaps = (calls) => calls.slice(1).map(({ at }, index) => at - calls[index].at);

/** Keeps `data.text` of one ConfigMap at `goal`. Returns once it has written that, and has been quiet for a while. */
async function startWriter() {
  const signal = useFakeClock();
  const api = new FakeApi();
  const log = { child: () => log, debug() {}, info() {}, warn() {}, error() {} };
  const context = { client: api.client, log, metrics, signal };
  const cache = watch(context, CONFIG_MAPS, ref, ({ data }) => ({ text: data.text, claims: [] }));
  const reporter = new Reporter(context, undefined);
  const leadership = { term: new Term(Number.NEGATIVE_INFINITY) };
  let goal = 'first';
  const decide = () => {
    const text = goal;
    const write = { fields: { data: { text } }, isIn: ({ data }) => data.text === text, onWritten: () => ({}) };
    return { action: cache.only?.value.text === text ? 'none' : 'write', goal, problems: [], ...write };
  };
  const object = { name: 'records', resource: CONFIG_MAPS, ref, path: [], cache, inputs: [cache], decide };
  const writer = new ObjectWriter(context, { ...object, contestedReason: 'output_contested' }, leadership, reporter);
  const loop = new Loop(context, writer, reporter);
  void Promise.all([cache.run(), loop.run()]);
  await pass(2_000);
  const stored = () => api.get(ref.name).data.text;
  expect(stored()).toBe(goal);
  return {
    api,
    stored,
    patches: () => api.callsOf('patch'),
    has: (reason) => reporter.open(reason).length > 0,
    want: (text) => {
      goal = text;
      loop.wake();
    },
    newTerm: () => {
      leadership.term = new Term(performance.now());
    },
    endTerm: () => leadership.term.end('test'),
  };
}

test('the first change is written at once, and a stream of them four times a second', async () => {
  const { want, stored, patches } = await startWriter();
  const began = performance.now();
  for (let change = 0; change < 200; change++) {
    want(`change ${change}`);
    await pass(10);
  }
  await timeUntil(() => stored() === 'change 199', 300);
  expect(patches()[0].at).toBe(began);
  expect(Math.min(...gaps(patches()))).toBeGreaterThanOrEqual(250);
  expect(Math.max(...gaps(patches()))).toBeLessThan(300);
});

test.for([
  ['409', refuse(409), 250],
  ['500', refuse(500), 250],
  ['429 with Retry-After', refuse(429, 1), 1_000],
  ['a reply that is not JSON', answer('<html>'), 250],
  ['a reply that is no ConfigMap', answer('{}'), 250],
])('a write that gets %s is retried at a bounded rate, and reported if it lasts', async ([, fault, gapMs]) => {
  const { api, want, stored, patches, has } = await startWriter();
  const end = api.inject('patch', fault);
  want('second');
  const reportedAfter = await timeUntil(() => has('write_failed'), 11_000);
  expect(reportedAfter).toBeGreaterThanOrEqual(5_000);
  await pass(60_000);
  expect(Math.min(...gaps(patches()))).toBeGreaterThanOrEqual(gapMs);
  expect(Math.max(...gaps(patches()))).toBeLessThan(5_500);
  end();
  await timeUntil(() => stored() === 'second' && !has('write_failed'), 6_000);
});

test('a read that fails before a write holds the write back, and is no failed write', async () => {
  const { api, want, stored, patches, has, newTerm } = await startWriter();
  const end = api.inject('list check read', refuse(500));
  newTerm();
  want('second');
  await pass(60_000);
  expect([patches(), has('write_failed')]).toEqual([[], false]);
  end();
  await timeUntil(() => stored() === 'second', 11_000);
});

test('a write that failed is not repeated after the term', async () => {
  const { api, want, patches, endTerm } = await startWriter();
  api.inject('patch', refuse(500), 1);
  want('second');
  await pass(100);
  endTerm();
  await pass(10_000);
  expect(patches()).toHaveLength(1);
});

test('a rival slows the repairs and is reported, but slows no real change', async () => {
  const { api, want, stored, patches, has } = await startWriter();
  const overwrite = () => api.put(ref.name, { data: { text: 'theirs' } });
  for (let tick = 0; tick < 200; tick++) {
    if (stored() !== 'theirs') overwrite();
    await pass(50);
  }
  expect(has('output_contested')).toBe(true);
  expect(Math.min(...gaps(patches().slice(5)))).toBeGreaterThanOrEqual(2_000);

  want('second');
  await timeUntil(() => stored() === 'second', 300);
  expect(await timeUntil(() => !has('output_contested'), 31_000)).toBeGreaterThan(27_000);
});
