import { finished, type Readable } from 'node:stream';
import type { V1Status } from '@kubernetes/client-node';
import getStream, { MaxBufferError } from 'get-stream';
import { Cutter, lineEnds } from '../../lib/cutter.ts';
import { jsonEdges } from '../../lib/json-edges.ts';
import { type Access, MalformedReplyError } from '../errors.ts';

const MIB = 1024 * 1024;
/** Far above any one object, and low enough to leave the heap intact. */
const MAX_BODY_BYTES = 32 * MIB;
/** Above the largest object that etcd stores, even with every byte escaped. */
const MAX_OBJECT_BYTES = 10 * MIB;

export function readText(body: Readable, access: Access): Promise<string> {
  return getStream(body, { maxBuffer: MAX_BODY_BYTES }).catch((error: unknown) => {
    if (!(error instanceof MaxBufferError)) throw error;
    throw new MalformedReplyError(access, `the reply is over ${MAX_BODY_BYTES / MIB} MiB`);
  });
}

/** Not split2, which scans a line again for each chunk: that takes a second for the largest ConfigMap. */
export async function readLines(body: Readable, access: Access, onLine: (line: string) => void): Promise<void> {
  const cutter = new Cutter(lineEnds, (line) => {
    if (line.trim() !== '') onLine(line);
  });
  await feed(body, access, cutter);
  if (cutter.pendingBytes > 0) throw new MalformedReplyError(access, 'the stream ended inside a line');
}

/**
 * Hands over each item of a list as it arrives, and returns the list with an empty object in the place of each.
 * A page that is parsed whole outlives V8's young generation, which at 5,000 nodes costs a fifth more CPU and 20 MiB.
 */
export async function readItems(body: Readable, access: Access, onItem: (item: object) => void): Promise<object> {
  let list = '';
  const cutter = new Cutter(jsonEdges(), (text, edge) => {
    if (edge === 'itemEnd') onItem(parseObject(text, access));
    list += edge === 'itemEnd' ? '{}' : text;
    if (list.length > MAX_OBJECT_BYTES) throw tooLarge(access);
  });
  await feed(body, access, cutter);
  return parseObject(list + cutter.takePending(), access);
}

function feed<Edge>(body: Readable, access: Access, cutter: Cutter<Edge>): Promise<void> {
  return new Promise((resolve, reject) => {
    finished(body, (error) => (error ? reject(error) : resolve()));
    // Not `for await`, whose promises take a large share of the time that a heartbeat costs.
    body.on('data', (chunk: Buffer) => {
      try {
        cutter.write(chunk);
        if (cutter.pendingBytes > MAX_OBJECT_BYTES) throw tooLarge(access);
      } catch (error) {
        reject(error);
        // A destroyed stream still emits what it has buffered.
        body.removeAllListeners('data').destroy();
      }
    });
  });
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
