const LINE_FEED = 0x0a;

/** Calls `cut` for each place in the chunk where a piece ends, and says what kind of place it is. */
export type Scanner<Edge> = (chunk: Buffer, cut: (at: number, edge: Edge) => void) => void;

/** Cuts a stream of UTF-8 into pieces of text, so that each can be parsed and dropped before the next arrives. */
export class Cutter<Edge> {
  readonly #scan: Scanner<Edge>;
  readonly #onPiece: (text: string, edge: Edge) => void;
  #pending: Buffer[] = [];
  /** Since the last cut. The caller must set a limit on it. */
  pendingBytes = 0;

  constructor(scan: Scanner<Edge>, onPiece: (text: string, edge: Edge) => void) {
    this.#scan = scan;
    this.#onPiece = onPiece;
  }

  write(chunk: Buffer): void {
    let start = 0;
    this.#scan(chunk, (at, edge) => {
      this.#pending.push(chunk.subarray(start, at));
      start = at;
      this.#onPiece(this.takePending(), edge);
    });
    if (start < chunk.length) this.#pending.push(chunk.subarray(start));
    this.pendingBytes += chunk.length - start;
  }

  takePending(): string {
    const bytes = this.#pending.length === 1 ? this.#pending[0] : Buffer.concat(this.#pending);
    this.#pending = [];
    this.pendingBytes = 0;
    return String(bytes);
  }
}

export const lineEnds: Scanner<'line'> = (chunk, cut) => {
  for (let at = chunk.indexOf(LINE_FEED); at >= 0; at = chunk.indexOf(LINE_FEED, at + 1)) cut(at + 1, 'line');
};
