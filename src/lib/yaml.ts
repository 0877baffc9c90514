// Parses YAML within limits. Errors complete the sentence "The file cannot be used: ...".
import * as yaml from 'js-yaml';
import { checkBreakCount, checkDepth, checkValueCount, countBreaks } from './structure.ts';

/** The library's typings lack these. */
const { types } = yaml as unknown as { types: Record<'null' | 'bool' | 'merge' | 'binary', yaml.Type> };

/**
 * kubectl prints 0x123456789abcdef012 and 2024-13-45 without quotes, since Go reads neither as a number or a date.
 * So there are no dates here, and a number counts as one only if it prints back as it was written.
 */
const exactNumber = new yaml.Type('tag:yaml.org,2002:int', {
  kind: 'scalar',
  resolve: (text: string): boolean => String(Number(text)) === text,
  construct: Number,
});
const SCHEMA = yaml.FAILSAFE_SCHEMA.extend({
  implicit: [types.null, types.bool, exactNumber, types.merge],
  explicit: [types.binary],
});

export interface YamlOptions {
  /** Keys count too, and an alias counts as all that it stands for. */
  readonly maxValues: number;
  /** The last one then counts. */
  readonly allowDuplicateKeys?: boolean;
}

/** Returns the documents. Throws a UserError past a limit, and a YAMLException for bad syntax. */
export function parseYaml(text: string, { maxValues, allowDuplicateKeys = false }: YamlOptions): unknown[] {
  checkBreakCount(countBreaks(text));
  let depth = 0;
  let count = 0;
  const listener = (event: yaml.EventType): void => {
    if (event === 'close') depth--;
    else {
      checkDepth(++depth);
      checkValueCount(++count, maxValues);
    }
  };
  const options = { schema: SCHEMA, json: allowDuplicateKeys, listener, maxDepth: Number.POSITIVE_INFINITY };
  const documents = yaml.loadAll(text, null, options);
  checkAliases(documents, maxValues);
  return documents;
}

function checkAliases(root: unknown, maxValues: number): void {
  const parents = new Set<object>();
  let count = 0;
  const visit = (value: unknown): void => {
    checkValueCount(count++, maxValues);
    if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value) || parents.has(value)) return;
    checkDepth(parents.size);
    parents.add(value);
    for (const child of Object.values(value)) visit(child);
    parents.delete(value);
  };
  visit(root);
}
