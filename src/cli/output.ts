import { fstatSync, writeFileSync } from 'node:fs';
import { codeOf, messageOf } from '../lib/errors.ts';

/** Returns a function that flushes standard output, and says why it is incomplete, if it is. */
export function watchOutput(): () => Promise<string | undefined> {
  let failure: string | undefined;
  process.stderr.on('error', () => undefined);
  process.stdout.on('error', (error: unknown) => {
    // A reader that stops early, such as head, is not an error.
    if (codeOf(error) !== 'EPIPE') failure ??= messageOf(error);
  });
  // Node's own writer reports nothing where a file takes only a part of the bytes, as on a disk that fills up.
  if (fstatSync(process.stdout.fd).isFile()) process.stdout._write = writeWhole;

  return async () => {
    // Only pipes hold bytes back, and even an empty write fails on /dev/full.
    if (process.stdout.writableLength > 0) await new Promise((resolve) => process.stdout.write('', resolve));
    await new Promise(setImmediate);
    return failure;
  };
}

function writeWhole(chunk: Buffer, _: unknown, done: (error?: Error) => void): void {
  try {
    writeFileSync(process.stdout.fd, chunk);
  } catch (error) {
    done(error as Error);
    return;
  }
  done();
}
