// Reads the objects in what `kubectl get -o json` or `-o yaml` printed.
import { UserError } from '../../lib/errors.ts';
import { encodingOf } from '../../lib/text.ts';
import { JsonCutter } from './json-cutter.ts';
import { type Cutter, checkPieceSize, type Sink } from './pieces.ts';
import { YamlCutter } from './yaml-cutter.ts';

export type Visitor = (kind: string, object: object) => void;

export async function readSavedObjects(bytes: AsyncIterable<Buffer>, visit: Visitor): Promise<void> {
  let documents = 0;
  // Through a YAML alias, a list can hold itself.
  const taken = new WeakSet<unknown[]>();
  const takeAll = (items: unknown, listKind?: string): void => {
    if (!Array.isArray(items) || taken.has(items)) return;
    taken.add(items);
    for (const item of items) take(item, listKind);
  };
  const take = (value: unknown, listKind?: string): void => {
    const { kind = listKind?.replace(/List$/, ''), items } = (value ?? {}) as { kind?: unknown; items?: unknown };
    if (Array.isArray(value)) takeAll(value);
    else if (typeof kind !== 'string' || kind === '' || typeof value !== 'object' || value === null) {
      throw new UserError(
        'it holds something that has no "kind". It was cut short, or not saved with kubectl get -o json or -o yaml',
      );
    } else if (!kind.endsWith('List')) visit(kind, value);
    else takeAll(items, kind);
  };
  const sink: Sink = {
    // The API server itself names the kind once, before the items.
    item: (value, head) => take(value, /\bkind"?\s*:\s*"?(\w+List)\b/.exec(head)?.[1]),
    document(value): void {
      documents++;
      take(value);
    },
  };

  let cutter: Cutter | undefined;
  let blanks = '';
  for await (const text of decode(bytes)) {
    const first = /\S/.exec(text)?.[0];
    if (first) cutter ??= '{['.includes(first) ? new JsonCutter(sink) : new YamlCutter(sink);
    cutter?.write(blanks + text);
    blanks = cutter ? '' : blanks + text;
    checkPieceSize(blanks.length);
  }
  cutter?.end();
  if (documents === 0) throw new UserError('it is empty');
}

/** UTF-8, or the UTF-16 of Windows PowerShell. Files that were joined have a BOM each. */
async function* decode(bytes: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let start = Buffer.alloc(0);
  for await (const chunk of bytes) {
    if (!decoder) start = Buffer.concat([start, chunk]);
    if (start.length < 2) continue;
    const next = decoder ? chunk : start;
    decoder ??= new TextDecoder(encodingOf(start));
    yield decoder.decode(next, { stream: true }).replaceAll('\ufeff', '');
  }
}
