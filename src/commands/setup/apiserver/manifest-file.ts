// Reads and replaces a static pod's file. The kubelet runs every file in its folder whose name starts with no dot.
import { isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import { mkdir, open, readdir, realpath, rename, rm, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { messageOf, UserError } from '../../../lib/errors.ts';
import { PRODUCT } from '../../../lib/product.ts';
import { quote } from '../../../lib/text.ts';
import { parsePod } from './manifest.ts';

/** A real manifest has about 4 KiB. */
const MAX_KIB = 256;

/** `-` is standard input. */
export async function readSmallFile(path: string): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of (path === '-' ? process.stdin : createReadStream(path)) as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_KIB * 1024) throw new UserError(`it is larger than the limit of ${MAX_KIB} KiB`);
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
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
    await writeDurably(backup, text, { mode: 0o600 });
  } catch (error) {
    throw new UserError(`its backup cannot be written: ${messageOf(error)}. Give --backup-dir another folder`);
  }
  return backup;
}

/** Atomic, also across a power cut. The mode and the owner stay, and so does a symbolic link. */
export async function replaceManifest(path: string, text: string): Promise<void> {
  const target = await realpath(path);
  const draft = join(dirname(target), `.${basename(target)}.${process.pid}.draft`);
  try {
    await writeDurably(draft, text, await stat(target));
    await rename(draft, target);
  } finally {
    await rm(draft, { force: true });
  }
}

/** Other files in the folder that define the same pod, as a copy made before an edit does. */
export async function rivalManifests(path: string, podName: string | undefined): Promise<string[]> {
  const rivals: string[] = [];
  for (const entry of await readdir(dirname(path), { withFileTypes: true })) {
    if (entry.name.startsWith('.') || entry.name === basename(path) || !entry.isFile()) continue;
    const other = join(dirname(path), entry.name);
    const pod = await readSmallFile(other)
      .then(parsePod)
      .catch(() => undefined);
    if (pod && pod.metadata?.name === podName) rivals.push(other);
  }
  return rivals;
}

async function writeDurably(
  path: string,
  text: string,
  like: { mode: number; uid?: number; gid?: number },
): Promise<void> {
  const file = await open(path, 'wx', 0o600);
  try {
    await file.writeFile(text);
    await file.chown(like.uid ?? -1, like.gid ?? -1);
    await file.chmod(like.mode);
    await file.sync();
  } finally {
    await file.close();
  }
}

/** As realpath, for a path whose last parts may not exist yet. */
function resolveLinks(path: string): Promise<string> {
  return realpath(path).catch(async () => join(await resolveLinks(dirname(path)), basename(path)));
}
