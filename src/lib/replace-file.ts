import type { Stats } from 'node:fs';
import { mkdir, open, rename, rm, stat } from 'node:fs/promises';
import { hostname } from 'node:os';
import { basename, dirname, join } from 'node:path';

/** Enough to show on any file system: FAT counts in steps of two seconds. */
const COARSEST_TICK_MS = 2_000;

/**
 * Replaces a file so that a reader sees all of the old or all of the new. The mtime always moves on, whatever the
 * clock does, because CoreDNS reloads by size and mtime, and a changed address often keeps the size.
 * Returns the new file's stats.
 */
export async function replaceFile(path: string, text: string): Promise<Stats> {
  // Two pods may share the folder, and each is process 1.
  const draftPath = join(dirname(path), `.${basename(path)}.${hostname()}.${process.pid}`);
  const previousMs = (await stat(path).catch(() => undefined))?.mtimeMs ?? 0;
  await mkdir(dirname(path), { recursive: true });
  try {
    const draft = await open(draftPath, 'w');
    let stats: Stats;
    try {
      await draft.writeFile(text);
      // The reader may be another user, whatever our umask.
      await draft.chmod(0o644);
      stats = await draft.stat();
      for (const stepMs of [2, COARSEST_TICK_MS]) {
        if (stats.mtimeMs > previousMs) break;
        await draft.utimes(new Date(), new Date(previousMs + stepMs));
        stats = await draft.stat();
      }
    } finally {
      await draft.close();
    }
    await rename(draftPath, path);
    return stats;
  } catch (error) {
    await rm(draftPath, { force: true }).catch(() => undefined);
    throw error;
  }
}
