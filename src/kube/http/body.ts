import { finished, type Readable } from 'node:stream';
import type { V1Status } from '@kubernetes/client-node';
import getStream, { MaxBufferError } from 'get-stream';
import { type Access, MalformedReplyError } from '../errors.ts';
import { ItemEdges } from './item-edges.ts';

export const MIB = 1024 * 1024;
/** Far above any one object, and low enough to leave the heap intact. */
const MAX_BODY_BYTES = 32 * MIB;
/** Above the largest object that etcd stores, even with every byte escaped. */
const MAX_OBJECT_BYTES = 10 * MIB;
const LINE_FEED = 0x0a;

export function readText(body: Readable, access: Access): Promise<string> {
  return getStream(body, { maxBuffer: MAX_BODY_BYTES }).catch((error: unknown) => {
    if (!(error instanceof MaxBufferError)) throw error;
    throw new MalformedReplyError(access, `the reply is over ${MAX_BODY_BYTES / MIB} MiB`);
  });
}

/** Not split2, which scans a line again for each chunk: that takes a second for the largest ConfigMap. */
export async function readLines(body: Readable, access: Access, onLine: (line: string) => void): Promise<void> {
  const rest = await readPieces(body, access, lineEnds, (line) => {
    if (line.trim() !== '') onLine(line);
  });
  if (rest !== '') throw new MalformedReplyError(access, 'the stream ended inside a line');
}

/**
 * Hands over each item of a list as it arrives, and returns the list with an empty object in the place of each.
 * A page that is parsed whole outlives V8's young generation, and then costs more to collect than to parse.
 */
export async function readItems(
  body: Readable,
  access: Access,
  onItem: (item: object, length: number) => void,
): Promise<object> {
  const edges = new ItemEdges();
  let list = '';
  let inItem = false;
  const onPiece = (text: string): void => {
    if (inItem) onItem(parseObject(text, access), text.length);
    else list += `${text}{}`;
    if (list.length > MAX_OBJECT_BYTES) throw tooLarge(access);
    inItem = !inItem;
  };
  const rest = await readPieces(body, access, (chunk) => edges.in(chunk), onPiece);
  return parseObject(inItem ? '' : list + rest, access);
}

/** Cuts each chunk at the offsets that `cutsIn` gives. Returns what follows the last cut. */
function readPieces(
  body: Readable,
  access: Access,
  cutsIn: (chunk: Buffer) => number[],
  onPiece: (text: string) => void,
): Promise<string> {
  let pending: Buffer[] = [];
  let pendingBytes = 0;
  const onChunk = (chunk: Buffer): void => {
    let start = 0;
    for (const end of cutsIn(chunk)) {
      const last = chunk.subarray(start, end);
      const text = (pending.length > 0 ? Buffer.concat([...pending, last]) : last).toString();
      pending = [];
      pendingBytes = 0;
      start = end;
      onPiece(text);
    }
    if (start < chunk.length) pending.push(chunk.subarray(start));
    pendingBytes += chunk.length - start;
    if (pendingBytes > MAX_OBJECT_BYTES) throw tooLarge(access);
  };
  return new Promise((resolve, reject) => {
    finished(body, (error) => (error ? reject(error) : resolve(Buffer.concat(pending).toString())));
    // Not `for await`, whose promises take a large share of the time that a heartbeat costs.
    body.on('data', (chunk: Buffer) => {
      try {
        onChunk(chunk);
      } catch (error) {
        reject(error);
        // A destroyed stream still emits what it has buffered.
        body.removeAllListeners('data').destroy();
      }
    });
  });
}

function lineEnds(chunk: Buffer): number[] {
  const ends: number[] = [];
  for (let at = chunk.indexOf(LINE_FEED); at >= 0; at = chunk.indexOf(LINE_FEED, at + 1)) ends.push(at + 1);
  return ends;
}

function tooLarge(access: Access): MalformedReplyError {
  return new MalformedReplyError(access, `an object is over ${MAX_OBJECT_BYTES / MIB} MiB`);
}

export function parseObject(text: string, access: Access): object {
  const parsed = tryParseObject(text);
  if (!parsed) throw new MalformedReplyError(access, 'the reply is not a JSON object');
  return parsed;
}

/** A failure may come from a load balancer or a proxy, with any body at all. */
export function parseStatus(text: string): V1Status {
  return tryParseObject(text) ?? { message: text.trim() };
}

export function tryParseObject(text: string): object | undefined {
  try {
    const parsed: unknown = JSON.parse(text);
    return typeof parsed === 'object' && parsed !== null ? parsed : undefined;
  } catch {
    return undefined;
  }
}
