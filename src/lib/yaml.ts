// Parses YAML within limits. Errors complete the sentence "The file cannot be used: ...", and never quote the text,
// which may hold credentials.
import { type Document, Lexer, type ParsedNode, parseAllDocuments, type ScalarTag, type YAMLError } from 'yaml';
import { UserError } from './errors.ts';
import { countOf } from './text.ts';

/** As much as fits in the image's heap. */
const DEFAULTS = { maxKiB: 8 * 1024, maxTokens: 100_000, uniqueKeys: true, linesBefore: 0 };
const QUOTED_CHARACTERS_PER_TOKEN = 20;
const MAX_ALIASES = 1_000;
/** Kubernetes' own objects are about ten levels deep, and the stack has room for this many. */
const MAX_DEPTH = 500;
const TOO_DEEP = `it is nested deeper than the limit of ${MAX_DEPTH} levels`;

/**
 * kubectl prints 0x123456789abcdef012 and 2024-13-45 without quotes, since Go reads neither as a number or a date.
 * So there are no dates here, and a number counts as one only if it prints back as it was written.
 */
const exactNumber: ScalarTag = {
  tag: 'tag:yaml.org,2002:int',
  default: true,
  test: /^(0|-?[1-9]\d{0,14})$/,
  resolve: Number,
};

export interface ParsedDocument {
  /** Knows the place of each value in the text. */
  readonly root: ParsedNode;
  readonly data: unknown;
}

/** Returns the documents that are not empty. The check for repeated keys takes quadratic time. */
export function parseYaml(source: string, options: Partial<typeof DEFAULTS> = {}): ParsedDocument[] {
  const { maxKiB, maxTokens, uniqueKeys, linesBefore } = { ...DEFAULTS, ...options };
  const checkSize = (bytes: number, tokens: number): void => {
    const limit = bytes > maxKiB * 1024 ? `${maxKiB} KiB` : tokens > maxTokens && `${maxTokens} YAML tokens`;
    if (limit) throw new UserError(`one object in it is larger than the limit of ${limit}`);
  };
  // YAML takes a lone CR for a line break, and the library does not.
  const text = source.replace(/\r(?!\n)/g, '\n');
  checkSize(Buffer.byteLength(text), text.length < maxTokens ? 0 : countTokens(text, maxTokens));
  // The parser collects an Error for each bad token, and their stacks would fill the heap.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  const documents = parseAllDocuments(text, {
    schema: 'failsafe',
    customTags: ['null', 'bool', exactNumber],
    merge: true,
    uniqueKeys,
    prettyErrors: false,
    logLevel: 'silent',
  });
  Error.stackTraceLimit = stackTraceLimit;
  const [error] = documents.flatMap(({ errors }) => errors);
  if (error) throw new UserError(faultOf(error, text, linesBefore));
  return documents.flatMap((document) => {
    const data = dataOf(document);
    walk(data, checkSize);
    return data !== null && document.contents ? [{ root: document.contents, data }] : [];
  });
}

/** The parser needs up to a kilobyte for a token, and builds a string by lines, or by characters where it is quoted. */
export function countTokens(text: string, stopAfter = Number.POSITIVE_INFINITY): number {
  let count = 0;
  for (const token of new Lexer().lex(text)) {
    count += Math.max(1, countOf(/\n/g, token), /^["']/.test(token) ? token.length / QUOTED_CHARACTERS_PER_TOKEN : 0);
    if (count > stopAfter) break;
  }
  return count;
}

function faultOf({ code, pos: [offset] }: YAMLError, text: string, linesBefore: number): string {
  if (code === 'RESOURCE_EXHAUSTION') return TOO_DEEP;
  const line = linesBefore + 1 + countOf(/\n/g, text.slice(0, offset));
  const fault = text.includes('\u00a0') ? 'the file has no-break spaces' : code.toLowerCase().replaceAll('_', ' ');
  const advice = code === 'DUPLICATE_KEY' ? '. Remove one, or put a line of --- between two outputs' : '';
  return `line ${line} is not valid YAML (${fault})${advice}`;
}

function dataOf(document: Document): unknown {
  try {
    return document.toJS({ maxAliasCount: MAX_ALIASES });
  } catch {
    throw new UserError(`it has an alias that cannot be resolved, or more than the limit of ${MAX_ALIASES} aliases`);
  }
}

/** Reports the size so far at each value. An alias counts as all that it stands for. */
function walk(data: unknown, onSize: (characters: number, values: number) => void): void {
  let characters = 0;
  let values = 0;
  const visit = (value: unknown, depth: number): void => {
    if (depth > MAX_DEPTH) throw new UserError(TOO_DEEP);
    if (typeof value === 'string') characters += value.length;
    onSize(characters, ++values);
    if (typeof value !== 'object' || value === null) return;
    for (const child of Array.isArray(value) ? value : Object.entries(value).flat()) visit(child, depth + 1);
  };
  visit(data, 0);
}
