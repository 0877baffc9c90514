// Reads the objects in what `kubectl get -o json` or `-o yaml` printed.
import { pipeline } from 'node:stream';
import { DecodeStream } from 'encoding-sniffer';
import { UserError } from '../../lib/errors.ts';
import { jsonCutter } from './json-cutter.ts';
import type { Cutter, Sink } from './pieces.ts';
import { yamlCutter } from './yaml-cutter.ts';

export type Visitor = (kind: string, object: object) => void;

export async function readSavedObjects(bytes: Iterable<Buffer>, visit: Visitor): Promise<void> {
  let isEmpty = true;
  // Through a YAML alias, a list can hold itself.
  const taken = new WeakSet<unknown[]>();
  const take = (value: unknown, listKind?: string): void => {
    const { kind = listKind?.replace(/List$/, ''), items } = (value ?? {}) as { kind?: unknown; items?: unknown };
    if (Array.isArray(value)) {
      if (taken.has(value)) return;
      taken.add(value);
      for (const item of value) take(item, listKind);
    } else if (typeof kind !== 'string' || kind === '' || typeof value !== 'object' || value === null) {
      throw new UserError(
        'something in it has no "kind". It was cut short, or not saved with kubectl get -o json or -o yaml',
      );
    } else if (!kind.endsWith('List')) visit(kind, value);
    else if (Array.isArray(items)) take(items, kind);
  };
  const sink: Sink = (document) => {
    if (document === undefined || document === null) return;
    isEmpty = false;
    take(document);
  };

  const yaml = yamlCutter(sink);
  let cutter: Cutter | undefined;
  const decoder = new DecodeStream({ defaultEncoding: 'utf-8', maxBytes: 3 });
  for await (const chunk of pipeline(bytes, decoder, () => undefined) as AsyncIterable<string>) {
    // Files that were joined have a BOM each.
    const text = chunk.replaceAll('\ufeff', '');
    if (/\S/.test(text)) cutter ??= /^\s*[{[]/.test(text) ? jsonCutter(sink) : yaml;
    (cutter ?? yaml).write(text);
  }
  cutter?.end();
  if (isEmpty) throw new UserError('it is empty');
}
