import { closeSync, constants, openSync, readSync } from 'node:fs';
import { codeOf, UserError } from './errors.ts';

const CHUNK_BYTES = 16 * 1024;
const PIPE_POLL_MS = 10;

/**
 * Reads a file of bounded size, so that a wrong path such as /dev/zero gets a quick error. `-` is standard input.
 * Its errors complete the sentence "The file cannot be used: ...".
 */
export function readLimitedFile(path: string, maxKiB: number): Buffer {
  // A plain open would wait for ever on a named pipe that nobody writes to.
  const file = path === '-' ? 0 : openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const chunks: Buffer[] = [];
    let size = 0;
    for (let chunk = readChunk(file); chunk.length > 0; chunk = readChunk(file)) {
      size += chunk.length;
      if (size > maxKiB * 1024) throw new UserError(`it is larger than the limit of ${maxKiB} KiB`);
      chunks.push(Buffer.from(chunk));
    }
    return Buffer.concat(chunks);
  } finally {
    if (path !== '-') closeSync(file);
  }
}

const buffer = Buffer.alloc(CHUNK_BYTES);

/** Valid until the next call. */
function readChunk(file: number): Buffer {
  for (;;) {
    try {
      return buffer.subarray(0, readSync(file, buffer));
    } catch (error) {
      // The program at the other end of a pipe has not written yet.
      if (codeOf(error) !== 'EAGAIN') throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, PIPE_POLL_MS);
    }
  }
}
