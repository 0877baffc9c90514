import { YAMLException } from 'js-yaml';
import { UserError } from '../../lib/errors.ts';
import { checkBreakCount } from '../../lib/structure.ts';
import { printable } from '../../lib/text.ts';
import { parseYaml } from '../../lib/yaml.ts';
import { type Cutter, checkPieceSize, MAX_PIECE_VALUES, MIB, type Sink } from './pieces.ts';

/** A smaller list is parsed whole, so that anchors work in one that was written by hand. */
const BATCH_LENGTH = MIB / 2;

/** Cuts YAML into documents, and a long list into shorter lists, by the indentation of its items. */
export function yamlCutter(sink: Sink): Cutter {
  let unfinishedLine = '';
  let lineNumber = 0;
  /** The document so far, without the items that were cut out. */
  const lines: string[] = [];
  let length = 0;
  /** Where the items begin in `lines`, and what each starts with, while the list is open. */
  let list: { start: number; dash?: string } | undefined;

  /** Parses the lines read so far, and drops those from `start` on. */
  const cut = (start: number): unknown[] => {
    const documents = parse(lines, lineNumber);
    lines.length = start;
    length = lines.join('\n').length;
    return documents;
  };
  const endDocument = (): void => {
    list = undefined;
    cut(0).forEach(sink);
  };
  const take = (line: string): void => {
    if (/^---(\s|$)/.test(line) && !lines.at(-1)?.startsWith('%')) endDocument();
    else if (/^items:\s*(#.*)?$/s.test(line)) list = { start: lines.length + 1 };
    else if (list && !/^\s*(#|$)/.test(line)) {
      list.dash ??= /^ *-/.exec(line)?.[0];
      if (list.dash === undefined || /^[^\s-]/.test(line)) list = undefined;
      else if (length > BATCH_LENGTH && line.startsWith(list.dash)) {
        for (const part of cut(list.start)) sink({ kind: 'List', ...(part as object) });
      }
    }
    lines.push(line);
    length += line.length + 1;
    lineNumber++;
  };
  return {
    write(text): void {
      const parts = text.split('\n');
      parts[0] = unfinishedLine + parts[0];
      unfinishedLine = parts.pop() ?? '';
      parts.forEach(take);
      checkPieceSize(length + unfinishedLine.length);
      checkBreakCount(lines.length);
    },
    end(): void {
      take(unfinishedLine);
      endDocument();
    },
  };
}

function parse(lines: readonly string[], lastLineNumber: number): unknown[] {
  try {
    return parseYaml(lines.join('\n'), { maxValues: MAX_PIECE_VALUES }).filter((document) => document !== null);
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    // Not every error has a position, whatever the types say.
    const line = lastLineNumber - lines.length + 1 + ((error.mark as { line: number } | undefined)?.line ?? 0);
    const advice = error.reason.startsWith('duplicated') ? '. Put a line of --- between two outputs' : '';
    throw new UserError(`line ${line} is not valid YAML: ${printable(error.reason)}${advice}`);
  }
}
