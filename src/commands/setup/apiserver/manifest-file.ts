// Reads and replaces a static pod's file. The kubelet runs every file in that folder, except hidden ones.
import { isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import { chmod, chown, mkdir, readdir, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { getStreamAsBuffer, MaxBufferError } from 'get-stream';
import { messageOf, UserError } from '../../../lib/errors.ts';
import { PRODUCT } from '../../../lib/product.ts';
import { quote } from '../../../lib/text.ts';
import { parsePod } from './manifest.ts';

/** A real manifest has about 4 KiB. */
const MAX_KIB = 256;
const NEW_PRIVATE_FILE = { flag: 'wx', mode: 0o600, flush: true } as const;

/** `-` is standard input. */
export async function readSmallFile(path: string): Promise<string> {
  const stream = path === '-' ? process.stdin : createReadStream(path);
  const bytes = await getStreamAsBuffer(stream, { maxBuffer: MAX_KIB * 1024 }).catch((error: unknown) => {
    throw error instanceof MaxBufferError ? new UserError(`it is larger than the limit of ${MAX_KIB} KiB`) : error;
  });
  if (!isUtf8(bytes) || bytes.includes(0)) throw new UserError('it is not UTF-8 text. Save it as UTF-8');
  return bytes.toString();
}

/** Returns the path of the backup. */
export async function backUp(path: string, text: string, chosenFolder: string | undefined): Promise<string> {
  const podFolder = await realpath(dirname(path));
  const folder = await resolveLinks(resolve(chosenFolder ?? join(podFolder, '..', `${PRODUCT}-backups`)));
  if ((folder + sep).startsWith(join(podFolder, sep))) {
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

/** Atomic, also across a power cut. The mode and the owner stay, and so does a symbolic link. */
export async function replaceManifest(path: string, text: string): Promise<void> {
  const target = await realpath(path);
  const { mode, uid, gid } = await stat(target);
  const temporary = join(dirname(target), `.${basename(target)}.${process.pid}.tmp`);
  try {
    await writeFile(temporary, text, NEW_PRIVATE_FILE);
    await chown(temporary, uid, gid);
    await chmod(temporary, mode);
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
    const pod = await readSmallFile(other)
      .then(parsePod)
      .catch(() => undefined);
    if (pod && pod.metadata?.name === podName) duplicates.push(other);
  }
  return duplicates;
}

/** Like realpath, for a path whose last parts may not exist yet. */
function resolveLinks(path: string): Promise<string> {
  return realpath(path).catch(async () => join(await resolveLinks(dirname(path)), basename(path)));
}
