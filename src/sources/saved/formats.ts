// Where the documents and the items of a list begin, in JSON and in YAML.
import { Cutter, lineEnds } from '../../lib/cutter.ts';
import { messageOf, UserError } from '../../lib/errors.ts';
import { jsonEdges } from '../../lib/json-edges.ts';
import { countOf, printable } from '../../lib/text.ts';
import { parseYaml } from '../../lib/yaml.ts';
import type { Format } from './document.ts';

/** Each stands for a value. More would not fit in the image's heap. */
const MAX_JSON_MARKS = 1_000_000;

export const JSON_FORMAT: Format = {
  wholeLength: 0,
  closeList: (text) => (/^[\s-]*\[/.test(text) ? `${text}[]]` : `${text}[]]}`),
  parse: parseJson,
  cutInto(document) {
    let inList = false;
    return new Cutter(jsonEdges(), (text, edge) => {
      document.append(text);
      if (edge === 'documentEnd') document.endDocument();
      if (edge !== 'itemStart') return;
      const before = text.trim();
      if (before.endsWith('[')) inList = /^[\s-]*\[$|"items"\s*:\s*\[$/.test(before);
      if (inList) document.startItem();
    });
  },
};

export const YAML_FORMAT: Format = {
  // Anchors work in a list that was written by hand, since it is parsed whole.
  wholeLength: 64 * 1024,
  closeList: (text) => text,
  parse: (text, linesBefore) => parseYaml(text, { linesBefore }).map(({ data }) => data),
  cutInto(document) {
    let previous = '';
    let inImages = false;
    /** While a list is open. Each of its items starts with `dash`. */
    let list: { dash?: string } | undefined;
    return new Cutter(lineEnds, (line) => {
      if (/^---\s/.test(line) && !previous.startsWith('%')) {
        document.endDocument();
        list = undefined;
      } else if (/^items:\s*(#.*)?$/s.test(line)) {
        list = {};
      } else if (list && !/^\s*(#|$)/.test(line)) {
        list.dash ??= /^ *-/.exec(line)?.[0];
        if (list.dash === undefined || /^[^\s-]/.test(line)) list = undefined;
        else if (line.startsWith(list.dash)) document.startItem();
      }
      // A Node's status.images, as kubectl prints them, are not planned from and would take most of the parser's time.
      inImages = inImages
        ? /^ {4}[- ] /.test(line)
        : list?.dash === '-' && /^ {4}images:\s*$/.test(previous) && line.startsWith('    - names:');
      document.append(inImages ? '\n' : line);
      previous = line;
    });
  },
};

function parseJson(text: string, linesBefore: number): unknown[] {
  if (text.length > MAX_JSON_MARKS && countOf(/[,[{]/g, text) > MAX_JSON_MARKS) {
    throw new UserError(`one object in it has more than the limit of ${MAX_JSON_MARKS} commas and brackets`);
  }
  // People put YAML's separator between JSON documents too.
  const json = text.replace(/^[\s-]+/, '');
  try {
    return json === '' ? [] : [JSON.parse(json)];
  } catch (error) {
    const line = linesBefore + 1 + countOf(/\n/g, text);
    // A position would count from the start of this part.
    const detail = printable(messageOf(error).replace(/ (in JSON )?at position.*/, ''));
    throw new UserError(`its JSON is not valid, or stops in the middle, at or before line ${line}: ${detail}`);
  }
}
