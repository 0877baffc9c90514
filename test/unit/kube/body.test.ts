import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readLines } from '../../../src/kube/body.ts';
import { NODES } from '../../../src/kube/resources.ts';

test('lines come out whole wherever the stream is cut', async () => {
  const line = fc
    .string({ unit: 'grapheme', minLength: 1 })
    .filter((text) => text.trim() !== '' && !text.includes('\n'));
  await fc.assert(
    fc.asyncProperty(fc.array(line), fc.infiniteStream(fc.integer({ min: 1, max: 9 })), async (lines, sizes) => {
      async function* chunks() {
        for (let rest = Buffer.from(lines.map((text) => `${text}\n`).join('')); rest.length > 0; ) {
          const size = sizes.next().value;
          yield rest.subarray(0, size);
          rest = rest.subarray(size);
        }
      }
      const read = [];
      await readLines(chunks(), { verb: 'watch', resource: NODES }, (text) => read.push(text));
      expect(read).toEqual(lines);
    }),
  );
});
