// Changes the data of a YAML or JSON text by small splices. Printing the document again would reflow all of it.
import { isDeepStrictEqual } from 'node:util';
import { diffArrays } from 'diff';
import { isMap, isScalar, isSeq, type ParsedNode, type YAMLMap, type YAMLSeq } from 'yaml';
import { UserError } from '../../../lib/errors.ts';
import { countTokens, type ParsedDocument } from '../../../lib/yaml.ts';
import { applySplices, type Splice } from '../../splice.ts';
import { onlyDocument, parseDocuments } from './parse.ts';
import { insertItem, removeItem, replaceNode } from './splices.ts';

/** A manifest needs about ten. This also ends the attempt where a splice does not have its intended effect. */
const MAX_SPLICES = 100;
/** The text is parsed again after each splice, so a large one is allowed fewer. */
const MAX_TOKENS_PARSED = 500_000;

type Fields = Readonly<Record<string, unknown>>;

/** The result is known to hold exactly `wanted`, and to be within the limits of what we read. */
export function rewriteYaml(text: string, wanted: unknown): string {
  const limit = Math.min(MAX_SPLICES, Math.floor(MAX_TOKENS_PARSED / countTokens(text)));
  let result = text;
  for (let count = 0; count <= limit; count++) {
    const { root, data } = parseResult(result);
    if (isDeepStrictEqual(data, wanted)) return result;
    result = applySplices(result, [nextSplice(result, root, data, wanted, false)]);
  }
  throw new UserError(
    `it cannot be changed within the limit of ${limit} edits. Write it without repeated flags, YAML merge keys and tags`,
  );
}

function parseResult(text: string): ParsedDocument {
  try {
    // The keys were checked when the text was read, and a splice adds only a key that is missing.
    return onlyDocument(parseDocuments(text, { uniqueKeys: false }));
  } catch (error) {
    throw error instanceof UserError ? new UserError(`with our changes, ${error.message}`) : error;
  }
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
