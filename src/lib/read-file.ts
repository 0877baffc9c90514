// Reads files of bounded size, so that a wrong path such as /dev/zero gets a quick error.
// The errors complete the sentence "The file cannot be used: ...".
import { closeSync, constants, fstatSync, openSync, readSync, statSync } from 'node:fs';
import { codeOf, UserError } from './errors.ts';

const AWAIT_WRITER_SECONDS = 3;
const PIPE_POLL_MS = 2;
const buffer = Buffer.alloc(64 * 1024);
const piped = new Map<string, Buffer>();

/** `-` is standard input. */
export function* readChunks(path: string, maxKiB: number): Generator<Buffer> {
  const checkSize = (size: number): void => {
    const limit = maxKiB < 1024 ? `${maxKiB} KiB` : `${maxKiB / 1024} MiB`;
    if (size > maxKiB * 1024) throw new UserError(`it is larger than the limit of ${limit}`);
  };
  // A plain open would wait for ever on a named pipe that nobody writes to.
  const file = path === '-' ? 0 : openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const stats = fstatSync(file);
    checkSize(stats.size);
    let chunk = path !== '-' && stats.isFIFO() ? awaitWriter(file) : readChunk(file);
    for (let size = 0; chunk.length > 0; chunk = readChunk(file)) {
      size += chunk.length;
      checkSize(size);
      yield chunk;
    }
  } finally {
    if (path !== '-') closeSync(file);
  }
}

export function readLimitedFile(path: string, maxKiB: number): Buffer {
  return Buffer.concat([...readChunks(path, maxKiB)]);
}

/** For a file that is read more than once. A pipe, as from `<(command)`, gives its bytes only once, so they are kept. */
export function rereadLimitedFile(path: string, maxKiB: number): Buffer {
  const bytes = piped.get(path) ?? readLimitedFile(path, maxKiB);
  if (!piped.has(path) && statSync(path).isFIFO()) piped.set(path, bytes);
  return bytes;
}

/** A pipe reads as empty until a program opens it for writing. */
function awaitWriter(file: number): Buffer {
  for (const end = performance.now() + AWAIT_WRITER_SECONDS * 1000; performance.now() < end; pause()) {
    const chunk = readChunk(file);
    if (chunk.length > 0) return chunk;
  }
  throw new UserError(`it is a pipe that stayed empty past the limit of ${AWAIT_WRITER_SECONDS} s`);
}

function readChunk(file: number): Buffer {
  for (; ; pause()) {
    try {
      return Buffer.from(buffer.subarray(0, readSync(file, buffer)));
    } catch (error) {
      // The program at the other end of a pipe has not written yet.
      if (codeOf(error) !== 'EAGAIN') throw error;
    }
  }
}

function pause(): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, PIPE_POLL_MS);
}
