import type { Stats } from 'node:fs';
import { mkdir, open, rename, rm, stat } from 'node:fs/promises';
import { hostname } from 'node:os';
import { basename, dirname, join } from 'node:path';

/** Enough to show on any file system: FAT counts in steps of two seconds. */
const COARSEST_TICK_MS = 2_000;

interface ReplaceOptions {
  /** Whatever our umask. The default lets another user read the file. */
  readonly mode?: number;
  readonly owner?: Pick<Stats, 'uid' | 'gid'>;
  /** Waits for the disk, so that the new text outlasts a power cut. */
  readonly durable?: boolean;
}

/**
 * Replaces a file so that a reader sees all of the old or all of the new. The mtime always moves on, whatever the
 * clock does, because CoreDNS reloads by size and mtime, and a changed address often keeps the size.
 * Returns the new file's stats.
 */
export async function replaceFile(path: string, text: string, options: ReplaceOptions = {}): Promise<Stats> {
  // Hidden, or the kubelet would run it as a static pod. Two pods may share the folder, and each is process 1.
  const draftPath = join(dirname(path), `.${basename(path)}.${hostname()}.${process.pid}`);
  const previousMs = (await stat(path).catch(() => undefined))?.mtimeMs ?? 0;
  await mkdir(dirname(path), { recursive: true });
  try {
    await rm(draftPath, { force: true });
    const stats = await writeDraft(draftPath, text, previousMs, options);
    await rename(draftPath, path);
    if (options.durable) await syncFolder(dirname(path));
    return stats;
  } catch (error) {
    await rm(draftPath, { force: true }).catch(() => undefined);
    throw error;
  }
}

async function writeDraft(path: string, text: string, previousMs: number, options: ReplaceOptions): Promise<Stats> {
  const { mode = 0o644, owner, durable } = options;
  const draft = await open(path, 'wx', 0o600);
  try {
    await draft.writeFile(text);
    if (owner) await draft.chown(owner.uid, owner.gid);
    await draft.chmod(mode);
    let stats = await draft.stat();
    for (const stepMs of [2, COARSEST_TICK_MS]) {
      if (stats.mtimeMs > previousMs) break;
      await draft.utimes(new Date(), new Date(previousMs + stepMs));
      stats = await draft.stat();
    }
    if (durable) await draft.sync();
    return stats;
  } finally {
    await draft.close();
  }
}

async function syncFolder(path: string): Promise<void> {
  const folder = await open(path);
  await folder.sync().finally(() => folder.close());
}
