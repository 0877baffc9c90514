import { execFileSync } from 'node:child_process';
import { closeSync, constants, openSync, readFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { scratch } from '../support/process.ts';

/** Like a container runtime, `cat` reads the program's standard output from a pipe. */
const THROUGH_CAT = 'cat "$0" & echo $! >"$0.pid"; exec "$@" >"$0"';
/** `startProcess` drops these bytes, so they may fall in the middle of a line. */
const FILLER = Buffer.alloc(4096);

/** A standard output whose reader can stop. */
export function logPipe() {
  const pipe = join(scratch(), 'log');
  execFileSync('mkfifo', [pipe]);
  return {
    /** Put this before the program's command. */
    prefix: ['/bin/sh', '-c', THROUGH_CAT, pipe],
    /** Stops the reader and fills the pipe, so that the very next line has no room. Returns the function that undoes it. */
    block() {
      const reader = Number(readFileSync(`${pipe}.pid`, 'utf8'));
      process.kill(reader, 'SIGSTOP');
      const fd = openSync(pipe, constants.O_WRONLY | constants.O_NONBLOCK);
      try {
        for (;;) writeSync(fd, FILLER);
      } catch (error) {
        if (error.code !== 'EAGAIN') throw error;
      } finally {
        closeSync(fd);
      }
      return () => void process.kill(reader, 'SIGCONT');
    },
  };
}
