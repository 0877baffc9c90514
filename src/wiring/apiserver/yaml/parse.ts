// Parses a file that we may edit. Errors complete the sentence "The file cannot be used: ...".
import { UserError } from '../../../lib/errors.ts';
import { type ParsedDocument, parseYaml } from '../../../lib/yaml.ts';

/** Low, since each edit parses the text again. kubeadm's manifest has about 4 KiB and 1,000 tokens. */
export const MAX_KIB = 256;
const MAX_TOKENS = 50_000;

export function parseDocuments(text: string, { uniqueKeys = true } = {}): ParsedDocument[] {
  if (/\r(?!\n)/.test(text)) throw new UserError('it has lines that end with CR alone. Save it with LF or CRLF');
  const documents = parseYaml(text, { maxKiB: MAX_KIB, maxTokens: MAX_TOKENS, uniqueKeys });
  // Through JSON, so that aliases are copies, and a change to one place is a change to that place alone.
  return documents.map(({ root, data }) => ({ root, data: JSON.parse(JSON.stringify(data)) as unknown }));
}

export function onlyDocument(documents: readonly ParsedDocument[]): ParsedDocument {
  const [document] = documents;
  if (!document) throw new UserError('it is empty');
  if (documents.length > 1) throw new UserError(`it has ${documents.length} documents, but a static pod has only one`);
  return document;
}
