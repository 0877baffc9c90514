import type { Readable } from 'node:stream';
import type { V1Status } from '@kubernetes/client-node';
import getStream, { MaxBufferError } from 'get-stream';
import { type Access, MalformedReplyError, ReplyTooLargeError } from './errors.ts';

export const MIB = 1024 * 1024;
/** Far above any one object, and low enough to leave the heap intact. */
const MAX_BODY_BYTES = 32 * MIB;
/** Above the largest object that etcd stores, even with every byte escaped. */
const MAX_LINE_BYTES = 10 * MIB;
const LINE_FEED = 0x0a;

export function readText(body: Readable, access: Access, maxBytes = MAX_BODY_BYTES): Promise<string> {
  return getStream(body, { maxBuffer: maxBytes }).catch((error: unknown) => {
    if (!(error instanceof MaxBufferError)) throw error;
    throw new ReplyTooLargeError(access, `the reply is over ${maxBytes / MIB} MiB`);
  });
}

/** Not split2, which scans a line again for each chunk: that takes a second for the largest ConfigMap. */
export async function readLines(
  body: AsyncIterable<Buffer>,
  access: Access,
  onLine: (line: string) => void,
): Promise<void> {
  let pending: Buffer[] = [];
  let pendingBytes = 0;
  for await (const chunk of body) {
    let start = 0;
    for (let end = chunk.indexOf(LINE_FEED); end >= 0; end = chunk.indexOf(LINE_FEED, start)) {
      const line = Buffer.concat([...pending, chunk.subarray(start, end)]).toString();
      pending = [];
      pendingBytes = 0;
      start = end + 1;
      if (line.trim() !== '') onLine(line);
    }
    if (start < chunk.length) pending.push(chunk.subarray(start));
    pendingBytes += chunk.length - start;
    if (pendingBytes > MAX_LINE_BYTES)
      throw new MalformedReplyError(access, `a line is over ${MAX_LINE_BYTES / MIB} MiB`);
  }
  if (pendingBytes > 0) throw new MalformedReplyError(access, 'the stream ended inside a line');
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
