import type { Writable } from 'node:stream';
import type { DestinationStream } from 'pino';

/** How much may wait for a slow reader. */
const MAX_BACKLOG_BYTES = 1024 * 1024;

/** Drops the lines that `output` cannot take, so that a blocked pipe or a full disk does not stop the controller. */
export function lossy(output: Writable, onDropped: () => void): DestinationStream {
  const count = (error?: Error | null): void => {
    if (error) onDropped();
  };
  return {
    write(line: string): void {
      if (output.writableLength > MAX_BACKLOG_BYTES) onDropped();
      else output.write(line, count);
    },
  };
}
