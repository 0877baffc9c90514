// Parses YAML within limits. Errors complete the sentence "The file cannot be used: ...".
import { Lexer, parseAllDocuments, type ScalarTag } from 'yaml';
import { UserError } from './errors.ts';
import { countOf } from './text.ts';

/** As many as fit in the image's heap. */
const MAX_TOKENS = 100_000;
const QUOTED_CHARACTERS_PER_TOKEN = 20;
const MAX_ALIASES = 1_000;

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

/** Returns the documents that are not empty. An error never quotes the text, which may hold credentials. */
export function parseYaml(source: string, { uniqueKeys = true, linesBefore = 0 } = {}): unknown[] {
  // YAML takes a lone CR for a line break, and the library does not.
  const text = source.replace(/\r(?!\n)/g, '\n');
  checkTokens(text);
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
  if (error) {
    const line = linesBefore + 1 + countOf(/\n/g, text.slice(0, error.pos[0]));
    const fault = text.includes('\u00a0')
      ? 'the file has no-break spaces'
      : error.code.toLowerCase().replaceAll('_', ' ');
    const advice = error.code === 'DUPLICATE_KEY' ? '. Put a line of --- between two outputs' : '';
    throw new UserError(`line ${line} is not valid YAML (${fault})${advice}`);
  }
  try {
    return documents.map((document) => document.toJS({ maxAliasCount: MAX_ALIASES }) as unknown).filter(Boolean);
  } catch {
    throw new UserError(
      `it has a YAML alias that cannot be resolved, or more than the limit of ${MAX_ALIASES} aliases`,
    );
  }
}

/** The parser needs up to a kilobyte for a token, and builds a string by lines, or by characters where it is quoted. */
function checkTokens(text: string): void {
  if (text.length < MAX_TOKENS) return;
  let count = 0;
  for (const token of new Lexer().lex(text)) {
    count += Math.max(1, countOf(/\n/g, token), /^["']/.test(token) ? token.length / QUOTED_CHARACTERS_PER_TOKEN : 0);
    if (count > MAX_TOKENS)
      throw new UserError(`one object in it has more than the limit of ${MAX_TOKENS} YAML tokens`);
  }
}
