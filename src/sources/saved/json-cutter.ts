import { messageOf, UserError } from '../../lib/errors.ts';
import { printable, truncate } from '../../lib/text.ts';
import { type Cutter, checkPieceSize, type Sink } from './pieces.ts';

/** A string, which may be cut off by the end of the text, or a bracket. */
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*("?)|[{}[\]]/gs;

/** Cuts JSON values that follow each other into documents, and a list's items out of its document. */
export class JsonCutter implements Cutter {
  readonly #sink: Sink;
  /** What has not been cut off yet, and how far it has been scanned. */
  #text = '';
  #scanned = 0;
  #depth = 0;
  /** The document so far, less its items. */
  #head = '';
  /** The depth at which items lie, while their array is open. */
  #itemDepth: number | undefined;
  #count = 0;

  constructor(sink: Sink) {
    this.#sink = sink;
  }

  write(more: string): void {
    const text = this.#text + more;
    let start = 0;
    const cut = (end: number): string => {
      const piece = text.slice(start, end);
      start = end;
      return piece;
    };
    TOKEN.lastIndex = this.#scanned;
    let token = TOKEN.exec(text);
    for (; token && token[1] !== ''; token = TOKEN.exec(text)) {
      const end = TOKEN.lastIndex;
      if (token[0] === '{' || token[0] === '[') {
        this.#depth++;
        if (token[0] === '[' && this.#opensItems(text.slice(Math.max(start, end - 100), end))) {
          this.#head += cut(end);
          this.#itemDepth = this.#depth;
        }
      } else if (token[1] === undefined) this.#close(() => cut(end));
    }
    this.#text = text.slice(start);
    this.#scanned = (token?.index ?? text.length) - start;
    checkPieceSize(this.#head.length + this.#text.length);
  }

  end(): void {
    if (this.#depth > 0) throw new UserError('its JSON stops in the middle. Save it again');
    if (/[^\s-]/.test(this.#text)) this.#parse(this.#text);
  }

  #opensItems(tail: string): boolean {
    return this.#depth === 1 || (this.#depth === 2 && this.#itemDepth === undefined && /"items"\s*:\s*\[$/.test(tail));
  }

  #close(cut: () => string): void {
    if (this.#depth-- === this.#itemDepth) this.#itemDepth = undefined;
    if (this.#depth === this.#itemDepth) this.#sink.item(this.#parse(cut().replace(/^\s*,/, '')), this.#head);
    else if (this.#depth <= 0) {
      // People put YAML's separator between JSON documents too.
      this.#sink.document(this.#parse((this.#head + cut()).replace(/^\s*---/, '')));
      this.#head = '';
    }
  }

  #parse(text: string): unknown {
    this.#count++;
    try {
      return JSON.parse(text);
    } catch (error) {
      throw new UserError(`object ${this.#count} is not valid JSON: ${printable(truncate(messageOf(error), 200))}`);
    }
  }
}
