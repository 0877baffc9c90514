import fc from 'fast-check';
import { expect, test } from 'vitest';
import { diffFormatted, diffRecords, formatHosts } from '../../../../src/plan/records/hosts.ts';
import { replaceLines } from '../../../../src/plan/records/sorted-lines.ts';

test('replacing lines gives what sorting them all gives', () => {
  const line = fc.string({ unit: fc.constantFrom('a', 'b', '\t'), minLength: 1, maxLength: 4 });
  const lines = fc.uniqueArray(fc.tuple(line, fc.constantFrom('stays', 'goes', 'comes', 'both')), {
    selector: ([text]) => text,
  });
  fc.assert(
    fc.property(lines, (all) => {
      const text = (...fates) =>
        all
          .filter(([, fate]) => fates.includes(fate))
          .map(([one]) => one)
          .sort()
          .join('\n');
      expect(replaceLines(text('stays', 'goes', 'both'), text('goes', 'both'), text('comes', 'both'))).toBe(
        text('stays', 'comes', 'both'),
      );
    }),
    { numRuns: 1_000 },
  );
});

test('comparing two outputs by their lines gives what comparing their records gives', () => {
  const addresses = fc.subarray(['10.0.0.1', '10.0.0.11', 'fd00::1']);
  const edits = fc.array(fc.tuple(fc.nat(700), addresses), { maxLength: 6 });
  // From no lines to many blocks of them, and from no difference to more than are compared by line.
  const side = fc.tuple(fc.constantFrom('10.0.0.1', '10.0.0.1', '10.0.0.1', '10.0.0.2'), edits);
  fc.assert(
    fc.property(fc.constantFrom(0, 1, 3, 200, 600), side, side, (size, ...sides) => {
      const [before, after] = sides.map(([usual, edited]) => {
        const all = [...Array.from({ length: size }, (_, index) => [index, [usual]]), ...edited];
        const records = new Map(all.map(([index, some]) => [`n${index % (size + 3)}`, some]));
        return new Map([...records].filter(([, some]) => some.length > 0));
      });
      expect(diffFormatted(formatHosts(before), formatHosts(after))).toEqual(diffRecords(before, after));
    }),
    { numRuns: 500 },
  );
});
