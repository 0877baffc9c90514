import type { Scanner } from './cutter.ts';

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPEN_ARRAY = 0x5b;
const CLOSE_ARRAY = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
const NO_ARRAY = -1;

type JsonEdge = 'itemStart' | 'itemEnd' | 'documentEnd';

/**
 * Finds the edges of JSON documents and of their items, and leaves all checks to JSON.parse. An item is an object or
 * an array in an outer array: one that is the document, or a field of it. stream-json takes 1.5 times as long.
 */
export function jsonEdges(): Scanner<JsonEdge> {
  let depth = 0;
  let itemDepth = NO_ARRAY;
  let inString = false;
  /** 1 where the last chunk ended with a backslash that escapes the next byte. */
  let skip = 0;

  return (chunk, cut) => {
    let at = skip;
    while (at < chunk.length) {
      if (inString) at = endOfString(chunk, at);
      if (at >= chunk.length) break;
      const byte = chunk[at++];
      if (byte === QUOTE) {
        inString = !inString;
      } else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
        if (depth === itemDepth) cut(at - 1, 'itemStart');
        else if (depth < 2 && byte === OPEN_ARRAY) itemDepth = depth + 1;
        depth++;
      } else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) {
        depth--;
        if (depth === itemDepth) cut(at, 'itemEnd');
        else if (depth < itemDepth) itemDepth = NO_ARRAY;
        if (depth === 0) cut(at, 'documentEnd');
      }
    }
    skip = at - chunk.length;
  };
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
