// The folders for kubeadm's --patches. kubeadm applies the files in one and below it, in the order of their names.
import { existsSync, statSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { messageOf, UserError } from '../../../lib/errors.ts';
import { usingFile } from '../causes.ts';
import { isOurPatch, KUBEADM_PATCH_FILE } from '../manifest/kubeadm-patch.ts';
import { parseDocuments } from '../yaml/parse.ts';
import {
  besideBackups,
  besideManifests,
  type FileEdit,
  type HostPaths,
  isWithin,
  readSmallFile,
  resolveLinks,
} from './files.ts';

const APISERVER_PATCH = /^kube-apiserver.*\.(json|yaml)$/;

/** One that cannot be read has an `error`, and no text or documents. */
interface PatchFile {
  readonly name: string;
  readonly text?: string;
  readonly documents: readonly unknown[];
  readonly error?: string;
}

export interface PatchFolder {
  readonly path: string;
  /** The text of our patch, if it is there. */
  readonly ours: string | undefined;
  /** The other patches for kube-apiserver. */
  readonly others: readonly PatchFile[];
}

/** The folder that the user names. One that does not exist yet is empty. */
export function readNamedFolder(path: string, manifest: string, toHoldOurs: boolean): Promise<PatchFolder> {
  return usingFile('--kubeadm-patches', path, async () => {
    if (manifest !== '-' && (await isWithin(path, dirname(manifest)))) {
      throw new UserError('the kubelet reads the files there as pods. Choose a folder outside it');
    }
    if (manifest !== '-' && (await isWithin(dirname(manifest), path))) {
      throw new UserError('kubeadm would apply the manifest below it as a patch. Choose a folder of patches alone');
    }
    const folder = await readFolder(await resolveLinks(path));
    if (toHoldOurs && folder.others.some(({ name }) => name === KUBEADM_PATCH_FILE)) {
      throw new UserError(
        `its ${KUBEADM_PATCH_FILE} has content that we did not write. Nothing was changed. ` +
          'Move your own operations to a file of another name, such as kube-apiserver-own+json.yaml, and remove this one',
      );
    }
    return folder;
  });
}

/**
 * The other folders that may hold a patch of ours: the usual one, and those that earlier runs were given. Those are
 * listed in the backup folder, and `listing` adds the named one to them.
 */
export async function readKnownFolders(
  paths: HostPaths,
  named: PatchFolder | undefined,
): Promise<{ folders: PatchFolder[]; listing: FileEdit }> {
  const path = await besideBackups(paths, 'patch-folders');
  const before = existsSync(path) ? readSmallFile(path) : undefined;
  const listed = [besideManifests(paths.manifest, 'patches'), ...(before?.split('\n') ?? [])];
  const known = new Set(await Promise.all(listed.flatMap((folder) => folder || []).map(resolveLinks)));
  const after = named && !known.has(named.path) ? `${before ?? ''}${named.path}\n` : before;
  const isFolder = (folder: string): boolean => existsSync(join(folder, '/'));
  const unread = [...known].filter((folder) => folder !== named?.path && isFolder(folder));
  return { folders: await Promise.all(unread.map(readFolder)), listing: { path, before, after } };
}

async function readFolder(path: string): Promise<PatchFolder> {
  const names = statSync(path, { throwIfNoEntry: false }) ? await readdir(path, { recursive: true }) : [];
  const files = names.filter((name) => APISERVER_PATCH.test(basename(name))).map((name) => readPatch(path, name));
  const ours = files.find((file) => file.name === KUBEADM_PATCH_FILE && !file.error && isOurPatch(file.documents));
  return { path, ours: ours?.text, others: files.filter((file) => file !== ours) };
}

function readPatch(folder: string, name: string): PatchFile {
  try {
    if (!statSync(join(folder, name)).isFile()) return { name, documents: [], error: 'it is not a regular file' };
    const text = readSmallFile(join(folder, name));
    return { name, text, documents: parseDocuments(text).map(({ data }) => data) };
  } catch (error) {
    return { name, documents: [], error: messageOf(error) };
  }
}
