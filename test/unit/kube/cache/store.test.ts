import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Store } from '../../../../src/kube/cache/store.ts';

const listOf = (changes) => {
  const entries = new Map();
  for (const { name, version, value } of changes) {
    if (value === undefined) entries.delete(name);
    else entries.set(name, { version, value });
  }
  return entries;
};

test('however events, lists and replies interleave, no object moves back in time and the end state is right', () => {
  const changes = fc.array(fc.tuple(fc.constantFrom('a', 'b'), fc.boolean()), { minLength: 1, maxLength: 20 });
  const steps = fc.array(fc.constantFrom('happen', 'happen', 'deliver', 'reply', 'list', 'read'), {
    minLength: 40,
    maxLength: 80,
  });
  fc.assert(
    fc.property(changes, steps, fc.boolean(), (raw, schedule, byVersions) => {
      // Versions pass from one digit to two, where comparing them as text goes wrong.
      const log = raw.map(([name, exists], index) => ({
        name,
        version: `${index + 6}`,
        value: exists ? index : undefined,
      }));
      const store = new Store();
      let [happened, delivered, listed] = [0, 0, undefined];
      const deliver = () => {
        store.put(log[delivered]);
        store.advance(log[delivered++].version);
      };
      const finishList = () => {
        const listing = { entries: listOf(log.slice(0, listed)), version: `${listed + 5}` };
        store.finishList((byVersions && store.fillIn(listing)) || listing);
        [delivered, listed] = [Number(store.cursor) - 5, undefined];
      };
      const reached = { a: 0, b: 0 };
      for (const step of schedule) {
        if (step === 'happen') happened = Math.min(happened + 1, log.length);
        else if (step === 'deliver' && delivered < happened) deliver();
        else if (step === 'reply' && log[happened - 2]?.value !== undefined) store.put(log[happened - 2]);
        else if (step === 'read') expect(store.values).toEqual([...store.entries.values()].map(({ value }) => value));
        else if (step === 'list' && listed !== undefined) finishList();
        else if (step === 'list') {
          store.beginList();
          listed = happened;
        }
        for (const name of ['a', 'b']) {
          const valueAt = (moment) => listOf(log.slice(0, moment)).get(name)?.value;
          while (reached[name] <= happened && valueAt(reached[name]) !== store.entries.get(name)?.value)
            reached[name]++;
          expect(reached[name]).toBeLessThanOrEqual(happened);
        }
      }
      if (listed !== undefined) finishList();
      while (delivered < log.length) deliver();
      expect(store.entries).toEqual(listOf(log));
    }),
  );
});

test('a list overrules later versions from before it began, as after a restore', () => {
  const store = new Store();
  store.put({ name: 'undone', version: '900', value: 1 });
  store.advance('900');
  store.beginList();
  expect(store.finishList({ entries: listOf([{ name: 'old', version: '5', value: 1 }]), version: '7' })).toBe(2);
  expect([store.cursor, ...store.entries.keys()]).toEqual(['7', 'old']);
});

test('a cache has reached a checkpoint only if it lacks nothing that came before it', () => {
  const changes = fc.array(fc.tuple(fc.constantFrom('a', 'b', 'c'), fc.boolean()), { maxLength: 12 });
  const position = fc.nat(12);
  fc.assert(
    fc.property(changes, position, position, fc.option(position), (raw, leaderAt, standbyAt, lost) => {
      const log = raw.map(([name, exists], index) => ({ name, version: `${index + 6}`, value: exists || undefined }));
      const storeOf = (seen) => {
        const store = new Store();
        for (const change of seen) {
          store.put(change);
          store.advance(change.version);
        }
        return store;
      };
      const leader = storeOf(log.slice(0, leaderAt));
      const seen = log.slice(0, standbyAt).filter((_, index) => index !== lost);
      const standby = storeOf(seen);
      const reached = standby.hasReached(leader.checkpoint());
      if (lost === null && standbyAt >= leaderAt) expect(reached).toBe(true);
      const later = seen.filter((change) => log.indexOf(change) >= leaderAt);
      if (reached) expect(standby.entries).toEqual(listOf([...log.slice(0, leaderAt), ...later]));
    }),
    { numRuns: 2_000 },
  );
});

test('filling a gap brings back no object that was deleted before it or after it', () => {
  const store = new Store();
  store.advance('10');
  store.openGap();
  store.advance('20');
  store.put({ name: 'after', version: '21', value: undefined });
  const late = [
    ['before', '9'],
    ['after', '15'],
    ['joined', '16'],
  ];
  expect(late.map(([name, version]) => store.fillGap({ name, version, value: 1 }))).toEqual([false, false, true]);
  store.finishList({ entries: new Map(), version: '30' });
  expect(store.fillGap({ name: 'joined', version: '16', value: 1 })).toBe(false);
});

test('versions beyond the precision of a number keep their order', () => {
  const store = new Store();
  store.put({ name: 'a', version: '9223372036854775806', value: 1 });
  expect(store.put({ name: 'a', version: '9223372036854775807', value: 2 })).toBe(true);
  expect(store.put({ name: 'a', version: '9223372036854775805', value: 3 })).toBe(false);
});

test('an equal value keeps its identity through events and lists', () => {
  const [store, value] = [new Store(), { same: true }];
  store.put({ name: 'a', version: '1', value });
  store.put({ name: 'a', version: '2', value: { ...value } });
  store.finishList({ entries: listOf([{ name: 'a', version: '3', value: { ...value } }]), version: '3' });
  expect(store.entries.get('a').value).toBe(value);
  expect(store.entries.get('a').version).toBe('3');
});
