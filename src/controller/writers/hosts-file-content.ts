// What is in the hosts file on disk.
import type { Stats } from 'node:fs';
import { open, stat } from 'node:fs/promises';
import { codeOf, messageOf } from '../../lib/errors.ts';
import { HostsParser, type Records } from '../../plan/records/hosts.ts';

/** Both are past what the image's heap lets us write. */
const MAX_MIB = 64;
const MAX_NAMES = 200_000;

export interface FileContent {
  /** Changes whenever the file does. */
  readonly version: string;
  /** Undefined where there is no file. */
  readonly bytes: number | undefined;
  readonly records: Records;
  /** Why the records could not be read. */
  readonly fault?: string;
}

/** Returns `known` unless the file has changed. Throws where the path is not ours to replace. */
export async function readHostsFile(path: string, known?: FileContent): Promise<FileContent> {
  const stats = await stat(path).catch(() => undefined);
  // A FIFO would hang us.
  if (stats && !stats.isFile()) throw new Error('it is not a regular file');
  const empty = contentOf(stats, new Map());
  if (known?.version === empty.version) return known;
  try {
    return stats ? contentOf(stats, await readRecords(path, stats)) : empty;
  } catch (error) {
    // An error of the system may pass while the file stays as it is, so that is read again.
    return { ...empty, version: codeOf(error) ? '' : empty.version, fault: messageOf(error) };
  }
}

export function contentOf(stats: Stats | undefined, records: Records): FileContent {
  const version = [stats?.ino, stats?.size, stats?.mtimeMs].join();
  return { version, bytes: stats?.size, records };
}

async function readRecords(path: string, { size }: Stats): Promise<Records> {
  if (size > MAX_MIB * 1024 * 1024) throw new Error(`it is larger than the limit of ${MAX_MIB} MiB`);
  const parser = new HostsParser();
  const file = await open(path);
  try {
    for await (const line of file.readLines()) {
      parser.add(line);
      if (parser.names > MAX_NAMES) throw new Error(`it has more than the limit of ${MAX_NAMES} names`);
    }
  } finally {
    await file.close();
  }
  return parser.records();
}
