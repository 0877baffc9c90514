// Single edits of a YAML or JSON text, each in the style of what is around it.
import {
  isCollection,
  isPair,
  isScalar,
  isSeq,
  Lexer,
  type ParsedNode,
  stringify,
  type YAMLMap,
  type YAMLSeq,
} from 'yaml';
import { indentAt, lineEnd, lineStart, newlineOf, type Splice } from '../../splice.ts';

/** Kubernetes reads YAML 1.1, where more words need quotes. */
const BLOCK_STYLE = { version: '1.1', indentSeq: false, lineWidth: 0, blockQuote: false } as const;

type Collection = YAMLMap.Parsed | YAMLSeq.Parsed;
type Item = Collection['items'][number];

export function replaceNode(text: string, node: ParsedNode, value: unknown, inFlow: boolean): Splice {
  const [start] = node.range;
  const end = endOf(text, node);
  const style = isScalar(node) && typeof value === 'string' ? node.type : undefined;
  let written = JSON.stringify(value);
  if (style === 'QUOTE_SINGLE') written = `'${String(value).replaceAll("'", "''")}'`;
  if (style === 'PLAIN' && !inFlow) written = stringify(value, BLOCK_STYLE).trimEnd();
  // A value that was left out has no spaces around it yet.
  if (start === end) written = ` ${written}${text[end] === '#' ? ' ' : ''}`;
  return { start, end, text: written };
}

/** `entry` is a list of the one new item, or an object of the one new pair. The collection must not be empty. */
export function insertItem(text: string, collection: Collection, index: number, entry: object): Splice {
  const first = startOf(text, collection, 0);
  const previous = collection.items[index - 1];
  const indent = collection.flow ? indentAt(text, first) : ' '.repeat(first - lineStart(text, first));
  const gap = indent === undefined ? '' : newlineOf(text) + indent;
  const lines = collection.flow ? flowLines(text, entry, indent !== undefined) : blockLines(entry);
  const separator = collection.flow ? `,${gap}` : gap;
  if (!previous) return { start: first, end: first, text: lines.join(gap) + separator };
  const at = collection.flow ? endOf(text, previous) : lineEnd(text, endOf(text, previous));
  return { start: at, end: at, text: separator + lines.join(gap) };
}

/** Comments in and beside the item stay. It must not be the only item. */
export function removeItem(text: string, collection: Collection, index: number): Splice {
  const start = startOf(text, collection, index);
  const previous = collection.items[index - 1];
  const newline = newlineOf(text);
  const gap = newline + ' '.repeat(start - lineStart(text, start));
  const cut = (from: number, to: number, format: (comment: string) => string): Splice => {
    const comments = [...new Lexer().lex(text.slice(from, to))].filter((token) => token.startsWith('#'));
    return { start: from, end: to, text: comments.map(format).join('') };
  };
  if (!previous) return cut(start, startOf(text, collection, 1), (comment) => comment + gap);
  const end = endOf(text, collection.items[index] ?? previous);
  if (collection.flow) return cut(endOf(text, previous), end, (comment) => ` ${comment}${gap}`);
  return cut(text.lastIndexOf(newline, start), lineEnd(text, end), (comment) => gap + comment);
}

function blockLines(entry: object): string[] {
  return stringify(entry, BLOCK_STYLE).trimEnd().split('\n');
}

function flowLines(text: string, entry: object, spread: boolean): string[] {
  if (!spread) return [JSON.stringify(entry).slice(1, -1)];
  const step = /^[ \t]{1,8}(?=\S)/m.exec(text)?.[0] ?? '  ';
  const lines = JSON.stringify(entry, undefined, step).split('\n');
  return lines.slice(1, -1).map((line) => line.slice(step.length));
}

/** In a block list, that is the item's dash. */
function startOf(text: string, collection: Collection, index: number): number {
  const item = collection.items[index];
  const [start] = (isPair(item) ? item.key : item)?.range ?? collection.range;
  return isSeq(collection) && !collection.flow ? text.lastIndexOf('-', start - 1) : start;
}

/** The end of the last value, before any comment or line break. */
function endOf(text: string, item: Item): number {
  if (isPair(item)) return endOf(text, item.value ?? item.key);
  const last = isCollection(item) && !item.flow ? item.items.at(-1) : undefined;
  if (last) return endOf(text, last);
  const [start, end] = item.range;
  return start + text.slice(start, end).trimEnd().length;
}
