// Reads and replaces files on a control-plane host. The kubelet runs every file in the manifest's folder, except hidden ones.
import { isUtf8 } from 'node:buffer';
import { existsSync, statSync } from 'node:fs';
import { mkdir, readFile, realpath, rm } from 'node:fs/promises';
import { basename, dirname, join, resolve, sep } from 'node:path';
import type * as z from 'zod/mini';
import { codeOf, messageOf, UserError } from '../../../lib/errors.ts';
import { PRODUCT } from '../../../lib/product.ts';
import { readLimitedFile } from '../../../lib/read-file.ts';
import { replaceFile } from '../../../lib/replace-file.ts';
import { quote } from '../../../lib/text.ts';
import { MAX_KIB } from '../yaml/parse.ts';

export interface HostPaths {
  readonly manifest: string;
  readonly backupDir?: string;
}

/** Undefined stands for no file. */
export interface FileEdit {
  readonly path: string;
  readonly before?: string;
  readonly after?: string;
}

/** `-` is standard input. */
export function readSmallFile(path: string): string {
  const bytes = readLimitedFile(path, MAX_KIB);
  if (!isUtf8(bytes) || bytes.includes(0)) throw new UserError('it is not UTF-8 text. Save it as UTF-8');
  return bytes.toString();
}

/** A JSON file of ours. Undefined where there is none. */
export async function readStored<T>(path: string, schema: z.ZodMiniType<T>, fix: string): Promise<T | undefined> {
  try {
    return schema.parse(JSON.parse(await readFile(path, 'utf8')));
  } catch (cause) {
    if (codeOf(cause) === 'ENOENT' || codeOf(cause) === 'ENOTDIR') return undefined;
    if (codeOf(cause) !== undefined) throw cause;
    throw new UserError(`${path} is damaged or of a newer format. ${fix}`, { cause });
  }
}

export function hasText(path: string, text: string | undefined): boolean {
  if (text === undefined) return !existsSync(path);
  try {
    return readSmallFile(path) === text;
  } catch {
    return false;
  }
}

/** Undefined removes the file. One that exists keeps its mode and owner, and a symbolic link stays one. */
export async function putText(path: string, text: string | undefined): Promise<void> {
  if (text === undefined) return rm(path, { force: true });
  const target = await resolveLinks(path);
  const existing = statSync(target, { throwIfNoEntry: false });
  if (existing && !existing.isFile()) throw new UserError('it is not a regular file, and cannot be replaced');
  await replaceFile(target, text, { mode: existing?.mode ?? 0o600, owner: existing, durable: true });
}

/** The path of a file of ours in the backup folder. */
export async function besideBackups({ manifest, backupDir }: HostPaths, suffix: string): Promise<string> {
  const folder = backupDir ?? join(await resolveLinks(dirname(manifest)), '..', `${PRODUCT}-backups`);
  return join(await resolveLinks(folder), `${basename(manifest)}.${suffix}`);
}

/** Makes the backup folder. Returns the path of the backup, or undefined if there is no text to keep. */
export async function backUp(paths: HostPaths, text: string | undefined): Promise<string | undefined> {
  const backup = await besideBackups(paths, new Date().toISOString().replace(/[-:]/g, ''));
  const folder = dirname(backup);
  if (await isWithin(folder, dirname(paths.manifest))) {
    throw new UserError(`the kubelet would run a backup in ${quote(folder)}. Give --backup-dir a folder outside it`);
  }
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    if (text === undefined) return undefined;
    await putText(backup, text);
    return backup;
  } catch (error) {
    throw new UserError(`its backup cannot be written: ${messageOf(error)}. Give --backup-dir another folder`);
  }
}

/** A file of kubeadm's layout, such as `admin.conf`. Undefined for a manifest elsewhere, which may be a copy. */
export function besideManifests(manifest: string, name: string): string | undefined {
  const folder = dirname(resolve(manifest));
  return manifest !== '-' && basename(folder) === 'manifests' ? resolve(folder, '..', name) : undefined;
}

export async function isWithin(folder: string, parent: string): Promise<boolean> {
  return join(await resolveLinks(folder), sep).startsWith(join(await resolveLinks(parent), sep));
}

/** Like realpath, for a path whose last parts may not exist yet. */
export function resolveLinks(path: string): Promise<string> {
  return realpath(path).catch(async () => join(await resolveLinks(dirname(resolve(path))), basename(resolve(path))));
}
