// Changes the data of a YAML or JSON text by small splices. Printing the document again would reflow all of it.
import { isDeepStrictEqual } from 'node:util';
import { diffArrays } from 'diff';
import { isMap, isScalar, isSeq, type ParsedNode, parseAllDocuments, type YAMLMap, type YAMLSeq } from 'yaml';
import { UserError } from '../../../lib/errors.ts';
import { printable } from '../../../lib/text.ts';
import { applySplices, type Splice } from '../splice.ts';
import { insertItem, removeItem, replaceNode } from './yaml-splices.ts';

/** Far more than a manifest needs. It ends the attempt where a splice does not have its intended effect. */
const MAX_SPLICES = 100;

type Fields = Readonly<Record<string, unknown>>;

export function parseSingleDocument(text: string): { root: ParsedNode; data: unknown } {
  const documents = parseAllDocuments(text, { merge: true, logLevel: 'silent' });
  const [error] = documents.flatMap(({ errors }) => errors);
  if (/\r(?!\n)/.test(text)) throw new UserError('it has lines that end with CR alone. Save it with LF or CRLF');
  if (error && text.includes('\u00a0')) throw new UserError('it has no-break spaces (U+00A0). Use plain spaces');
  if (error) throw new UserError(`it is not valid YAML or JSON: ${printable(error.message.replace(/:?\n.*/s, ''))}`);
  const nonEmpty = documents.filter(({ contents }) => !isScalar(contents) || contents.value !== null);
  const [document] = nonEmpty;
  if (!document?.contents) throw new UserError('it is empty');
  if (nonEmpty.length > 1) throw new UserError(`it has ${nonEmpty.length} documents, but a static pod has only one`);
  try {
    // Through JSON, so that aliases are copies, and a change to one place is a change to that place alone.
    return { root: document.contents, data: JSON.parse(JSON.stringify(document.toJS())) };
  } catch (cause) {
    throw new UserError('it has a YAML alias that cannot be resolved', { cause });
  }
}

/** The text is read again after each splice, so the result is known to hold exactly `wanted`. */
export function rewriteYaml(text: string, wanted: unknown): string {
  let result = text;
  for (let count = 0; count < MAX_SPLICES; count++) {
    const { root, data } = parseSingleDocument(result);
    if (isDeepStrictEqual(data, wanted)) return result;
    result = applySplices(result, [nextSplice(result, root, data, wanted, false)]);
  }
  throw new UserError('its layout cannot be edited safely. Write it without YAML merge keys and tags');
}

function nextSplice(text: string, node: ParsedNode, current: unknown, wanted: unknown, inFlow: boolean): Splice {
  const inner =
    (isMap(node) && isFields(current) && isFields(wanted) && spliceInMap(text, node, current, wanted)) ||
    (isSeq(node) && Array.isArray(current) && Array.isArray(wanted) && spliceInList(text, node, current, wanted));
  return inner || replaceNode(text, node, wanted, inFlow);
}

function spliceInMap(text: string, map: YAMLMap.Parsed, current: Fields, wanted: Fields): Splice | undefined {
  // Additions come first, since a block cannot be empty in between.
  const key = [...Object.keys(wanted), ...Object.keys(current)].find(
    (key) => !isDeepStrictEqual(current[key], wanted[key]),
  );
  if (key === undefined || map.items.length === 0) return undefined;
  const index = map.items.findIndex((pair) => isScalar(pair.key) && String(pair.key.value) === key);
  if (index < 0) return insertItem(text, map, map.items.length, { [key]: wanted[key] });
  if (!(key in wanted)) return map.items.length > 1 ? removeItem(text, map, index) : undefined;
  const value = map.items[index]?.value;
  return value ? nextSplice(text, value, current[key], wanted[key], map.flow === true) : undefined;
}

function spliceInList(text: string, list: YAMLSeq.Parsed, current: unknown[], wanted: unknown[]): Splice | undefined {
  if (current.length === 0 || wanted.length === 0) return undefined;
  const runs = diffArrays(current, wanted, { comparator: isDeepStrictEqual });
  const first = runs.findIndex((run) => run.added || run.removed);
  const index = first === 0 ? 0 : (runs[0]?.count ?? 0);
  if (runs[first]?.added) return insertItem(text, list, index, [wanted[index]]);
  const item = list.items[index];
  if (item && runs[first + 1]?.added) return nextSplice(text, item, current[index], wanted[index], list.flow === true);
  return removeItem(text, list, index);
}

function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
