const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPEN_ARRAY = 0x5b;
const CLOSE_ARRAY = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
/** Inside the list, and inside its array of items. */
const ARRAY_DEPTH = 2;

/**
 * Finds where the items of a list begin and end in its JSON, and leaves all checks to JSON.parse.
 * stream-json takes about one and a half times as long for a list of Nodes.
 */
export class ItemEdges {
  #depth = 0;
  #inArray = false;
  #inString = false;
  /** Whether the last chunk ended with a backslash that escapes the next byte. */
  #escaped = false;

  /** The offsets in this chunk: of the first byte of an item, and of the byte after its last, in turn. */
  in(chunk: Buffer): number[] {
    const edges: number[] = [];
    let at = this.#escaped ? 1 : 0;
    while (at < chunk.length) {
      if (this.#inString) {
        at = endOfString(chunk, at);
        if (at >= chunk.length) break;
      }
      const byte = chunk[at++];
      if (byte === QUOTE) {
        this.#inString = !this.#inString;
      } else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
        if (this.#depth === ARRAY_DEPTH && this.#inArray) edges.push(at - 1);
        if (++this.#depth === ARRAY_DEPTH) this.#inArray = byte === OPEN_ARRAY;
      } else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) {
        if (--this.#depth === ARRAY_DEPTH && this.#inArray) edges.push(at);
      }
    }
    this.#escaped = at > chunk.length;
    return edges;
  }
}

/** The offset of the closing quote, or one at or past the end of the chunk. */
function endOfString(chunk: Buffer, from: number): number {
  let at = from;
  for (const { length } = chunk; at < length; at++) {
    const byte = chunk[at];
    if (byte === QUOTE) break;
    if (byte === BACKSLASH) at++;
  }
  return at;
}
