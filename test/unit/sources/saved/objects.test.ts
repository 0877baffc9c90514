import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify as dump } from 'yaml';
import { readSavedObjects } from '../../../../src/sources/saved/objects.ts';

async function read(input, chunkSize = 65_536) {
  const bytes = Buffer.from(input);
  const chunks = Array.from({ length: Math.ceil(bytes.length / chunkSize) }, (_, index) =>
    bytes.subarray(index * chunkSize, (index + 1) * chunkSize),
  );
  const objects = [];
  await readSavedObjects(Readable.from(chunks), (kind, object) => objects.push({ ...object, kind }));
  return objects;
}

const list = (items) => ({ apiVersion: 'v1', items, kind: 'List', metadata: {} });
const rawList = (items) => ({ kind: 'NodeList', items: items.map((item) => ({ ...item, kind: undefined })) });
const LAYOUTS = [
  (items) => JSON.stringify(list(items), undefined, 4),
  (items) => JSON.stringify(rawList(items)),
  (items) => JSON.stringify(items),
  (items) => items.map((item) => JSON.stringify(item)).join('\n'),
  (items) => items.map((item) => JSON.stringify(list([item]))).join('\n---\n'),
  (items) => dump(list(items), { indentSeq: false }),
  (items) => `# saved\n---\n${dump(rawList(items))}---\n`,
  (items) => items.map((item) => dump(item)).join('---\n'),
];
const ENCODINGS = [
  (text) => text,
  (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`,
  (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le'),
  (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
];

test('any objects come through any layout, encoding and chunking', async () => {
  const unit = fc.constantFrom(
    '"',
    '\\',
    '{',
    '}',
    '[',
    ']',
    '\n',
    '---',
    '- ',
    'items:',
    '"items":[',
    '节',
    '😀',
    '#',
  );
  const item = fc.record({
    kind: fc.constant('Node'),
    note: fc.string({ unit }),
    items: fc.array(fc.string({ unit })),
  });
  const choices = [fc.constantFrom(...LAYOUTS), fc.constantFrom(...ENCODINGS), fc.integer({ min: 1, max: 50 })];
  const property = fc.asyncProperty(
    fc.array(item, { minLength: 1 }),
    ...choices,
    async (items, layout, encode, size) => {
      expect(await read(encode(layout(items)), size)).toEqual(items);
    },
  );
  await fc.assert(property);
});

const many = Array.from({ length: 1_000 }, (_, index) => ({ kind: 'Node', index, note: `- ${'x'.repeat(10_000)}\n-` }));

test.each(LAYOUTS.map((layout, index) => [index, layout]))(
  'layout %i may be longer than one object',
  async (_, layout) => {
    expect(await read(layout(many))).toEqual(many);
  },
);

test('an error deep in a long list is named by its line', async () => {
  const text = dump(list(many)).replace('index: 900', 'index: a: b');
  const line = text.split('\n').findIndex((content) => content.includes('a: b')) + 1;
  await expect(read(text)).rejects.toThrow(`line ${line} is not valid YAML`);
});

test('an error deep in a long JSON list is named by the line where its object ends', async () => {
  const text = JSON.stringify(list(many), undefined, 1).replace('"index": 900', '"index": a');
  const line = text.split('\n').findIndex((content) => content.includes('"index": 901')) - 1;
  await expect(read(text)).rejects.toThrow(`at or before line ${line}:`);
});

test("of kubectl's YAML, only a Node's images are left out", async () => {
  const status = { images: [{ names: ['a', 'b'], sizeBytes: 1 }, { names: null }], nodeInfo: { os: 'linux' } };
  const other = { kind: 'ConfigMap', data: { images: 'images:\n- names:\n  - a\n' } };
  expect(await read(dump(list([{ kind: 'Node', status }, other]), { indentSeq: false }))).toEqual([
    { kind: 'Node', status: { ...status, images: null } },
    other,
  ]);
});

test('anchors and merge keys work in a short list', async () => {
  expect(await read('kind: List\nitems:\n- &a {kind: Node, n: 1}\n- {<<: *a, n: 2}\n- *a')).toEqual(
    [1, 2, 1].map((n) => ({ kind: 'Node', n })),
  );
});

test('only "items" is cut: another long array stays in its object', async () => {
  const object = { webhooks: many.slice(0, 20), kind: 'ValidatingWebhookConfiguration' };
  expect(await read(JSON.stringify(object) + JSON.stringify([list([object, object])]))).toEqual([
    object,
    object,
    object,
  ]);
});

test('a JSON list that is cut short anywhere is refused', async () => {
  const text = JSON.stringify(list([{ kind: 'Node', note: 'a"}' }, { kind: 'Node' }]));
  for (let length = 0; length < text.length; length++) {
    await expect(read(text.slice(0, length))).rejects.toThrow(/is empty|stops in the middle/);
  }
});

test.each([
  ['NAME   STATUS\nedge-1   Ready\n', 'kubectl get -o json'],
  [dump(list([{ kind: 'Node' }])).replace(/kind: List.*/s, ''), 'cut short'],
  [dump(list([])).repeat(2), 'put a line of ---'],
  ['{"items": [{"kind": "Node"}, {"kind": Node}], "kind": "List"}', 'its JSON is not valid'],
  ['kind: List\nitems: &a [*a]', 'nested deeper than the limit'],
  [`{"a": "${'x'.repeat(9 << 20)}`, 'over 8 MiB'],
  ['x'.repeat(9 << 20), 'over 8 MiB'],
])('refusal %#', async (text, message) => {
  await expect(read(text)).rejects.toThrow(message);
});
