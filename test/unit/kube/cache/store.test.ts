import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Store } from '../../../../src/kube/cache/store.ts';

const update = (name, version, value) => ({
  name,
  entry: value === undefined ? undefined : { version, writtenAt: '', value },
  asOf: version,
});

function entriesAfter(updates) {
  const entries = new Map();
  for (const { name, entry } of updates) {
    if (entry) entries.set(name, entry);
    else entries.delete(name);
  }
  return entries;
}

function listOf(version, updates) {
  const entries = entriesAfter(updates);
  const read = [...entries].map(([name, entry]) => ({ name, entry, asOf: version }));
  return { version, names: new Set(entries.keys()), updates: read };
}

test('however events, lists and replies interleave, no object moves back in time and the end state is right', () => {
  const changes = fc.array(fc.tuple(fc.constantFrom('a', 'b'), fc.boolean()), { minLength: 1, maxLength: 20 });
  const steps = fc.array(fc.constantFrom('happen', 'happen', 'deliver', 'reply', 'list', 'read'), {
    minLength: 40,
    maxLength: 80,
  });
  fc.assert(
    fc.property(changes, steps, fc.boolean(), (raw, schedule, byVersions) => {
      // Versions pass from one digit to two, where comparing them as text goes wrong.
      const log = raw.map(([name, exists], index) => update(name, `${index + 6}`, exists ? index : undefined));
      const store = new Store();
      let [happened, delivered, listed] = [0, 0, undefined];
      const deliver = () => store.put(log[delivered++]);
      const finishList = () => {
        const list = listOf(`${listed + 5}`, log.slice(0, listed));
        const present = entriesAfter(log.slice(0, happened));
        const readLater = list.updates
          .filter(({ name, entry }) => store.hasMissed(name, entry, list.version))
          .map(({ name }) => ({ name, entry: present.get(name), asOf: `${happened + 5}` }));
        store.putList(byVersions ? { ...list, updates: readLater } : list);
        listed = undefined;
      };
      const reached = { a: 0, b: 0 };
      for (const step of schedule) {
        if (step === 'happen') happened = Math.min(happened + 1, log.length);
        else if (step === 'deliver' && delivered < happened) deliver();
        else if (step === 'reply' && log[happened - 2]?.entry) store.put(log[happened - 2]);
        else if (step === 'read') expect(store.values).toEqual([...store.entries.values()].map(({ value }) => value));
        else if (step === 'list' && listed !== undefined) finishList();
        else if (step === 'list') listed = happened;
        for (const name of ['a', 'b']) {
          const valueAt = (moment) => entriesAfter(log.slice(0, moment)).get(name)?.value;
          while (reached[name] <= happened && valueAt(reached[name]) !== store.entries.get(name)?.value)
            reached[name]++;
          expect(reached[name]).toBeLessThanOrEqual(happened);
        }
      }
      if (listed !== undefined) finishList();
      while (delivered < log.length) deliver();
      expect(store.entries).toEqual(entriesAfter(log));
    }),
    { numRuns: 300 },
  );
});

test('after a restore, a list overrules later versions, and an old version is no usable precondition', () => {
  const store = new Store();
  store.put(update('undone', '900', 1));
  store.forgetVersions();
  expect(store.entries.get('undone')).toMatchObject({ version: '1', value: 1 });
  expect(store.putList(listOf('7', [update('old', '5', 1)]))).toBe(2);
  expect([store.latestVersion, ...store.entries.keys()]).toEqual(['7', 'old']);
});

test('versions beyond the precision of a number keep their order', () => {
  const store = new Store();
  store.put(update('a', '9223372036854775806', 1));
  expect(store.put(update('a', '9223372036854775807', 2))).toBe(true);
  expect(store.put(update('a', '9223372036854775805', 3))).toBe(false);
});

test('an equal value keeps its identity through events and lists', () => {
  const [store, value] = [new Store(), { same: true }];
  store.put(update('a', '1', value));
  const { values } = store;
  store.put(update('a', '2', { ...value }));
  store.putList(listOf('3', [update('a', '3', { ...value })]));
  expect(store.values).toBe(values);
  expect(store.entries.get('a').value).toBe(value);
  expect(store.entries.get('a').version).toBe('3');
});
