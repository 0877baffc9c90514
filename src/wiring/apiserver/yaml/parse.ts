// Parses YAML or JSON with the place of each value. Errors complete the sentence "The file cannot be used: ...".
import { type Document, isScalar, Lexer, type ParsedNode, parseAllDocuments } from 'yaml';
import { UserError } from '../../../lib/errors.ts';
import { checkDepth, checkValueCount } from '../../../lib/structure.ts';
import { printable } from '../../../lib/text.ts';

/** kubeadm's manifest has about 4 KiB, 300 values and 1,000 tokens. */
export const MAX_KIB = 256;
const MAX_VALUES = 10_000;
/** Checked before parsing, since the parser needs a kilobyte for each value. */
const MAX_TOKENS = 30_000;
const TOO_LARGE = `it is larger than the limit of ${MAX_KIB} KiB`;

export interface ParsedDocument {
  readonly root: ParsedNode;
  readonly data: unknown;
}

/** The documents that are not empty. The check for repeated keys takes quadratic time. */
export function parseDocuments(text: string, { uniqueKeys = true } = {}): ParsedDocument[] {
  if (Buffer.byteLength(text) > MAX_KIB * 1024) throw new UserError(TOO_LARGE);
  if (countTokens(text) > MAX_TOKENS) throw new UserError(`it has more than the limit of ${MAX_TOKENS} YAML tokens`);
  const documents = parseAllDocuments(text, { merge: true, uniqueKeys, logLevel: 'silent' });
  const [error] = documents.flatMap(({ errors }) => errors);
  if (/\r(?!\n)/.test(text)) throw new UserError('it has lines that end with CR alone. Save it with LF or CRLF');
  if (error && text.includes('\u00a0')) throw new UserError('it has no-break spaces (U+00A0). Use plain spaces');
  // The parser ran out of stack.
  if (error?.code === 'RESOURCE_EXHAUSTION') checkDepth(Number.POSITIVE_INFINITY);
  if (error) throw new UserError(`it is not valid YAML or JSON: ${printable(error.message.replace(/:?\n.*/s, ''))}`);
  return documents.flatMap((document) => {
    const root = document.contents;
    return !root || (isScalar(root) && root.value === null) ? [] : [{ root, data: dataOf(document) }];
  });
}

export function countTokens(text: string): number {
  return Array.from(new Lexer().lex(text)).length;
}

function dataOf(document: Document): unknown {
  let data: unknown;
  try {
    data = document.toJS();
  } catch (cause) {
    throw new UserError('it has a YAML alias that cannot be resolved, or more than the limit of 100 aliases', {
      cause,
    });
  }
  checkSize(data);
  // Through JSON, so that aliases are copies, and a change to one place is a change to that place alone.
  return JSON.parse(JSON.stringify(data));
}

/** An alias counts as all that it stands for. */
function checkSize(data: unknown): void {
  let values = 0;
  let characters = 0;
  const visit = (value: unknown, depth: number): void => {
    checkDepth(depth);
    checkValueCount(++values, MAX_VALUES);
    if (typeof value === 'string') characters += value.length;
    if (characters > MAX_KIB * 1024) throw new UserError(`with its aliases written out, ${TOO_LARGE}`);
    if (typeof value !== 'object' || value === null) return;
    const children: unknown[] = Array.isArray(value) ? value : Object.entries(value).flat();
    for (const child of children) visit(child, depth + 1);
  };
  visit(data, 0);
}
