import { load, YAMLException } from 'js-yaml';
import { UserError } from '../../lib/errors.ts';
import { printable } from '../../lib/text.ts';
import { type Cutter, checkPieceSize, MIB, type Sink } from './pieces.ts';

/** A smaller list is parsed whole, so that anchors work in one that was written by hand. */
const BATCH_LENGTH = MIB / 2;

/** Cuts YAML into documents, and the items of a long list out of its document, by their indentation. */
export class YamlCutter implements Cutter {
  readonly #sink: Sink;
  #unfinishedLine = '';
  #lineNumber = 0;
  /** The document so far, less the items that were cut out. */
  #lines: string[] = [];
  #length = 0;
  /** Where the items begin in `#lines`, and what each starts with, while the list is open. */
  #list: { start: number; dash?: string } | undefined;

  constructor(sink: Sink) {
    this.#sink = sink;
  }

  write(text: string): void {
    const lines = text.split('\n');
    lines[0] = this.#unfinishedLine + lines[0];
    this.#unfinishedLine = lines.pop() ?? '';
    for (const line of lines) this.#take(line);
    checkPieceSize(this.#length + this.#unfinishedLine.length);
  }

  end(): void {
    this.#take(this.#unfinishedLine);
    this.#endDocument();
  }

  #take(line: string): void {
    const list = this.#list;
    if (/^---(\s|$)/.test(line) && !this.#lines.at(-1)?.startsWith('%')) this.#endDocument();
    else if (/^items:\s*(#.*)?$/s.test(line)) this.#list = { start: this.#lines.length + 1 };
    else if (list && !/^\s*(#|$)/.test(line)) {
      list.dash ??= /^ *-/.exec(line)?.[0];
      if (list.dash === undefined || /^[^\s-]/.test(line)) this.#list = undefined;
      else if (this.#length > BATCH_LENGTH && line.startsWith(list.dash)) this.#cutItems(list.start);
    }
    this.#lines.push(line);
    this.#length += line.length + 1;
    this.#lineNumber++;
  }

  #cutItems(start: number): void {
    const items = this.#parse(this.#lines.splice(start));
    const head = this.#lines.join('\n');
    this.#length = head.length;
    for (const item of Array.isArray(items) ? items : []) this.#sink.item(item, head);
  }

  #endDocument(): void {
    const document = this.#parse(this.#lines);
    this.#lines = [];
    this.#length = 0;
    this.#list = undefined;
    if (document !== undefined && document !== null) this.#sink.document(document);
  }

  /** `lines` are the last that were read. */
  #parse(lines: readonly string[]): unknown {
    try {
      return load(lines.join('\n'));
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      // Not every fault has a position, whatever the types say.
      const line = this.#lineNumber - lines.length + 1 + ((error.mark as { line: number } | undefined)?.line ?? 0);
      const advice = error.reason.startsWith('duplicated') ? '. Put a line of --- between two outputs' : '';
      throw new UserError(`line ${line} is not valid YAML: ${printable(error.reason)}${advice}`);
    }
  }
}
