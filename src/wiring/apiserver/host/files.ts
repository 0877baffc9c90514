// Reads and replaces a static pod's file. The kubelet runs every file in that folder, except hidden ones.
import { isUtf8 } from 'node:buffer';
import { statSync } from 'node:fs';
import { chmod, chown, mkdir, readdir, realpath, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { messageOf, UserError } from '../../../lib/errors.ts';
import { PRODUCT } from '../../../lib/product.ts';
import { readLimitedFile } from '../../../lib/read-file.ts';
import { quote } from '../../../lib/text.ts';
import { parsePod } from '../manifest/manifest.ts';
import { MAX_KIB } from '../yaml/parse.ts';

const NEW_PRIVATE_FILE = { flag: 'wx', mode: 0o600, flush: true } as const;

/** `-` is standard input. */
export function readSmallFile(path: string): string {
  const bytes = readLimitedFile(path, MAX_KIB);
  if (!isUtf8(bytes) || bytes.includes(0)) throw new UserError('it is not UTF-8 text. Save it as UTF-8');
  return bytes.toString();
}

/** Returns the path of the backup. */
export async function backUp(path: string, text: string, chosenFolder: string | undefined): Promise<string> {
  const folder = await resolveLinks(chosenFolder ?? join(await realpath(dirname(path)), '..', `${PRODUCT}-backups`));
  if (await isWithin(folder, dirname(path))) {
    throw new UserError(`the kubelet would run a backup in ${quote(folder)}. Give --backup-dir a folder outside it`);
  }
  const backup = join(folder, `${basename(path)}.${new Date().toISOString().replace(/[-:]/g, '')}`);
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await writeFile(backup, text, NEW_PRIVATE_FILE);
  } catch (error) {
    throw new UserError(`its backup cannot be written: ${messageOf(error)}. Give --backup-dir another folder`);
  }
  return backup;
}

export async function isWithin(folder: string, parent: string): Promise<boolean> {
  return join(await resolveLinks(folder), sep).startsWith(join(await resolveLinks(parent), sep));
}

/** Atomic, also across a power cut. A file that exists keeps its mode and owner, and a symbolic link stays one. */
export async function writeAtomically(path: string, text: string): Promise<void> {
  const target = await resolveLinks(path);
  const existing = statSync(target, { throwIfNoEntry: false });
  if (existing && !existing.isFile()) throw new UserError('it is not a regular file, and cannot be replaced');
  const temporary = join(dirname(target), `.${basename(target)}.${process.pid}.tmp`);
  try {
    await writeFile(temporary, text, NEW_PRIVATE_FILE);
    if (existing) {
      await chown(temporary, existing.uid, existing.gid);
      await chmod(temporary, existing.mode);
    }
    await rename(temporary, target);
  } finally {
    await rm(temporary, { force: true });
  }
}

/** Other files in the folder that define the same pod, such as a copy made before an edit. */
export async function duplicateManifests(path: string, podName: string | undefined): Promise<string[]> {
  const duplicates: string[] = [];
  for (const entry of await readdir(dirname(path), { withFileTypes: true })) {
    if (entry.name.startsWith('.') || entry.name === basename(path) || !entry.isFile()) continue;
    const other = join(dirname(path), entry.name);
    try {
      if (parsePod(readSmallFile(other)).metadata?.name === podName) duplicates.push(other);
    } catch {
      // It is another program's pod, or no pod at all.
    }
  }
  return duplicates;
}

/** Like realpath, for a path whose last parts may not exist yet. */
function resolveLinks(path: string): Promise<string> {
  return realpath(path).catch(async () => join(await resolveLinks(dirname(resolve(path))), basename(resolve(path))));
}
