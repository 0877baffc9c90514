import { Readable } from 'node:stream';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readItems, readLines } from '../../../../src/kube/http/body.ts';
import { NODES } from '../../../../src/kube/resources.ts';

const ACCESS = { verb: 'list', resource: NODES };
const chunkSizes = fc.infiniteStream(fc.oneof(fc.integer({ min: 1, max: 3 }), fc.integer({ min: 1, max: 200 })));

function streamOf(text: string, sizes: Iterator<number>) {
  const chunks = [];
  for (let rest = Buffer.from(text); rest.length > 0; rest = rest.subarray(chunks.at(-1).length)) {
    chunks.push(rest.subarray(0, sizes.next().value));
  }
  return Readable.from(chunks);
}

function* endless(start: string, repeated: string) {
  yield Buffer.from(start);
  for (const chunk = Buffer.from(repeated.repeat(1_000)); ; ) yield chunk;
}

describe('lines', () => {
  test('come out whole wherever the stream is cut', async () => {
    const line = fc
      .string({ unit: 'grapheme', minLength: 1 })
      .filter((text) => text.trim() !== '' && !text.includes('\n'))
      .map((text) => `${text}\n`);
    await fc.assert(
      fc.asyncProperty(fc.array(line), chunkSizes, async (lines, sizes) => {
        const read = [];
        await readLines(streamOf(lines.join(''), sizes), ACCESS, (text) => read.push(text));
        expect(read).toEqual(lines);
      }),
    );
  });

  test('stop at the first one that is refused', async () => {
    const body = Readable.from([Buffer.from('a\nb\n'), Buffer.from('c\n')]);
    const read = [];
    const refuse = (line) => {
      read.push(line);
      throw new Error('refused');
    };
    await expect(readLines(body, ACCESS, refuse)).rejects.toThrow('refused');
    expect([read, body.destroyed]).toEqual([['a\n'], true]);
  });
});

describe('the items of a list', () => {
  const unit = fc.constantFrom(...'"\\{}[],:\n aé😀');
  const text = fc.string({ unit });
  const item = fc.dictionary(text, fc.jsonValue({ stringUnit: unit, maxDepth: 3 }), { maxKeys: 4 });
  const list = fc
    .tuple(fc.array(item), item, fc.boolean(), fc.constantFrom('', '\t'))
    .map(([items, metadata, itemsFirst, indent]) =>
      JSON.stringify(itemsFirst ? { items, metadata } : { metadata, items }, null, indent),
    );

  test('are those of JSON.parse, whatever their text and wherever the stream is cut', async () => {
    await fc.assert(
      fc.asyncProperty(list, chunkSizes, async (json, sizes) => {
        const { items, metadata } = JSON.parse(json);
        const read = [];
        const rest = await readItems(streamOf(json, sizes), ACCESS, (each) => read.push(each));
        expect({ read, rest }).toEqual({ read: items, rest: { metadata, items: items.map(() => ({})) } });
      }),
      { numRuns: 500 },
    );
  });

  test('with a character lost, or with no end, are refused whenever JSON.parse refuses them', async () => {
    const broken = fc.tuple(list, fc.nat(), fc.boolean()).map(([json, seed, cut]) => {
      const characters = [...json];
      characters.splice(seed % characters.length, cut ? characters.length : 1);
      return characters.join('');
    });
    await fc.assert(
      fc.asyncProperty(broken, chunkSizes, async (json, sizes) => {
        const parsing = Promise.resolve(json).then(JSON.parse);
        const [whole, inPieces] = await Promise.allSettled([
          parsing,
          readItems(streamOf(json, sizes), ACCESS, () => {}),
        ]);
        expect(inPieces.status).toBe(whole.status);
      }),
      { numRuns: 500 },
    );
  });

  test.for([
    ['an item', '{"items":[{"a":"', 'x'.repeat(64)],
    ['the text before them', '{"kind":"', 'x'.repeat(64)],
    ['the space between them', '{"items":[', `{},${' '.repeat(64)}`],
  ])('are refused where %s never ends', async ([, start, repeated]) => {
    await expect(readItems(Readable.from(endless(start, repeated)), ACCESS, () => {})).rejects.toThrow('over 10 MiB');
  });
});
