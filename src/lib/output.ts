// Standard output of the commands that end by themselves. Output that is cut off must be an error.
import { fstatSync, writeFileSync } from 'node:fs';
import { codeOf, messageOf } from './errors.ts';

let written: Promise<void> = Promise.resolve();
let failure: string | undefined;

/** Use this, and not process.stdout, which reports nothing where a disk fills up in the middle of a write. */
export function print(text: string): void {
  if (fstatSync(process.stdout.fd).isFile()) {
    try {
      writeFileSync(process.stdout.fd, text);
    } catch (error) {
      noteFailure(error);
    }
  } else {
    written = new Promise((resolve) => process.stdout.write(text, resolve)).then(noteFailure);
  }
}

/** Waits until all is printed. Returns why the output is incomplete, if it is. */
export async function flushOutput(): Promise<string | undefined> {
  await written;
  return failure;
}

function noteFailure(error: unknown): void {
  // A reader that stops early, such as head, is not an error.
  if (error && codeOf(error) !== 'EPIPE') failure ??= messageOf(error);
}
