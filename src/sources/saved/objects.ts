// Reads the objects in what `kubectl get -o json` or `-o yaml` printed.
import { pipeline } from 'node:stream';
import { DecodeStream } from 'encoding-sniffer';
import { UserError } from '../../lib/errors.ts';
import { DocumentReader } from './document.ts';
import { JSON_FORMAT, YAML_FORMAT } from './formats.ts';

/** `jq --slurp` puts lists in a list. Through a YAML alias, a list can even hold itself. */
const MAX_LIST_DEPTH = 10;

type Visitor = (kind: string, object: object) => void;

export async function readSavedObjects(bytes: Iterable<Buffer>, visit: Visitor): Promise<void> {
  let isEmpty = true;
  const sink = (document: unknown): void => {
    isEmpty = false;
    visitAll(document, visit, '', 0);
  };
  const yaml = new DocumentReader(YAML_FORMAT, sink);
  let reader: DocumentReader | undefined;
  const decoder = new DecodeStream({ defaultEncoding: 'utf-8', maxBytes: 3 });
  for await (const chunk of pipeline(bytes, decoder, () => undefined) as AsyncIterable<string>) {
    // Files that were joined have a BOM each.
    const text = chunk.replaceAll('\ufeff', '');
    if (/\S/.test(text)) reader ??= /^\s*[{[]/.test(text) ? new DocumentReader(JSON_FORMAT, sink) : yaml;
    (reader ?? yaml).write(text);
  }
  reader?.end();
  if (isEmpty) throw new UserError('it is empty');
}

/** The items of a NodeList, as the API sends it, have no kind of their own. */
function visitAll(value: unknown, visit: Visitor, itemKind: string, depth: number): void {
  if (depth > MAX_LIST_DEPTH) throw new UserError(`its lists are nested deeper than the limit of ${MAX_LIST_DEPTH}`);
  const { kind = itemKind, items } = (value ?? {}) as { kind?: unknown; items?: unknown };
  if (Array.isArray(value)) {
    for (const item of value) visitAll(item, visit, itemKind, depth + 1);
  } else if (typeof kind !== 'string' || kind === '' || typeof value !== 'object' || value === null) {
    throw new UserError(
      'something in it has no "kind". It was cut short, or not saved with kubectl get -o json or -o yaml',
    );
  } else if (!kind.endsWith('List')) visit(kind, value);
  else if (Array.isArray(items)) visitAll(items, visit, kind.replace(/List$/, ''), depth);
}
