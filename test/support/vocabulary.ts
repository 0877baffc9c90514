// A test that finds no log line or series must not pass just because the name that it asked for was changed. So where
// nothing is found, the name must be one that the program can still write.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './paths.ts';

export type LogQuery = string | RegExp | Record<string, unknown>;

/** pino adds the first three, and the tests mark a line that is no JSON as `raw`. */
const COMMON_FIELDS = ['level', 'time', 'msg', 'raw'];

export function readSource(folder = join(ROOT, 'src')) {
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.ts'));
  return files.map((name) => readFileSync(join(folder, name), 'utf8')).join('\n');
}

export function vocabularyOf(source: string) {
  const code = source.replace(/^\s*(\/\/|\/?\*).*/gm, '');
  const strings = Array.from(code.matchAll(/(['"`])((?:\\.|(?!\1).)*)\1/g), ([, , text]) => text);
  const logArguments = Array.from(
    code.matchAll(/\.(?:debug|info|warn|error|child)\(\s*(\{[^;]*)/g),
    ([, text]) => text,
  );
  /** Many messages are put together from parts, so those that were seen count too. */
  const messages = new Set(strings);
  const fields = new Set([...COMMON_FIELDS, ...(logArguments.join().match(/(?<=[{,]\s*)\w+(?=\s*[:,}])/g) ?? [])]);
  const isWord = (value: unknown) => typeof value !== 'string' || /^\d+$/.test(value) || strings.includes(value);
  const isMessage = (wanted: string | RegExp) =>
    [...messages].some((text) => (typeof wanted === 'string' ? text.includes(wanted) : wanted.test(text)));

  function canLog(query: LogQuery) {
    if (typeof query === 'string' || query instanceof RegExp) return isMessage(query);
    return Object.entries(query).every(([field, value]) => {
      if (field === 'msg') return messages.has(String(value));
      // A subject is the name of an object, which the test chose.
      return fields.has(field) && (field === 'subject' || isWord(value));
    });
  }

  return {
    learn(line: { msg: string }) {
      messages.add(line.msg);
      for (const field of Object.keys(line)) fields.add(field);
    },
    checkLog(query: LogQuery) {
      if (canLog(query)) return;
      const text = query instanceof RegExp ? query : JSON.stringify(query);
      throw new Error(`no log line matches ${text}, and src has no such words. Were they changed?`);
    },
    /** `name` is as the metric's definition has it. */
    checkLabels(name: string, labels: Record<string, string>) {
      const definition = new RegExp(`\\(\\s*'${name}',[^;]*`).exec(code)?.[0] ?? '';
      for (const [label, value] of Object.entries(labels)) {
        if (definition.includes(`'${label}'`) && isWord(value)) continue;
        throw new Error(`no series of ${name} has ${label}="${value}", and src has no such label. Was it changed?`);
      }
    },
  };
}
