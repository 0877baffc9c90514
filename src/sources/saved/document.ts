import type { Cutter } from '../../lib/cutter.ts';
import { UserError } from '../../lib/errors.ts';
import { countOf } from '../../lib/text.ts';

/** Several times the largest object that etcd stores. */
const MAX_MIB = 8;

type TextCutter = Pick<Cutter<unknown>, 'write' | 'pendingBytes' | 'takePending'>;

export interface Format {
  /** A list up to this length is parsed whole. */
  readonly wholeLength: number;
  /** Makes a whole document of a list that stops before one of its items. */
  readonly closeList: (text: string) => string;
  readonly parse: (text: string, linesBefore: number) => unknown[];
  /** The cutter appends each piece to the document, and says where an item starts and the document ends. */
  readonly cutInto: (document: DocumentReader) => TextCutter;
}

/**
 * Holds the text of the document that is being read. A saved list can be larger than the heap, so a long one reaches `sink`
 * as several short ones: each is the head of the list, and the items since the last.
 */
export class DocumentReader {
  readonly #format: Format;
  readonly #sink: (document: unknown) => void;
  readonly #cutter: TextCutter;
  /** Not a string, which would take far more heap when it is built from many short lines. */
  readonly #bytes = Buffer.alloc(MAX_MIB * 2 ** 20);
  #length = 0;
  #headLength: number | undefined;
  #droppedLines = 0;

  constructor(format: Format, sink: (document: unknown) => void) {
    this.#format = format;
    this.#sink = sink;
    this.#cutter = format.cutInto(this);
  }

  write(text: string): void {
    this.#cutter.write(Buffer.from(text));
    this.#checkRoomFor(this.#cutter.pendingBytes);
  }

  end(): void {
    this.append(this.#cutter.takePending());
    this.endDocument();
  }

  append(text: string): void {
    this.#checkRoomFor(Buffer.byteLength(text));
    this.#length += this.#bytes.write(text, this.#length);
  }

  #checkRoomFor(bytes: number): void {
    if (this.#length + bytes <= this.#bytes.length) return;
    throw new UserError(
      `one object in it is over ${MAX_MIB} MiB, which is the limit. Save it with kubectl get -o json or -o yaml`,
    );
  }

  /** An item of the list comes next. */
  startItem(): void {
    this.#headLength ??= this.#length;
    // The head is parsed again with each part, so no part is shorter than it.
    if (this.#length <= 2 * this.#headLength + this.#format.wholeLength) return;
    const [list] = this.#format.parse(this.#format.closeList(this.#textFrom(0)), this.#droppedLines);
    // kubectl prints the kind after the items.
    this.#sink(Array.isArray(list) ? list : { kind: 'List', ...(list as object) });
    this.#dropFrom(this.#headLength);
  }

  endDocument(): void {
    for (const document of this.#format.parse(this.#textFrom(0), this.#droppedLines)) this.#sink(document);
    this.#dropFrom(0);
    this.#headLength = undefined;
  }

  #dropFrom(start: number): void {
    this.#droppedLines += countOf(/\n/g, this.#textFrom(start));
    this.#length = start;
  }

  #textFrom(start: number): string {
    return this.#bytes.toString('utf8', start, this.#length);
  }
}
