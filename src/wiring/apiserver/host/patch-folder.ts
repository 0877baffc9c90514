// The folder that kubeadm's --patches names. kubeadm applies the files in it and below it, in the order of their names.
import { statSync } from 'node:fs';
import { mkdir, readdir, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { messageOf, UserError } from '../../../lib/errors.ts';
import { hasUndoRecord, isOurPatch, KUBEADM_PATCH_FILE, overlapsOf } from '../manifest/kubeadm-patch.ts';
import { parseDocuments } from '../yaml/parse.ts';
import { isWithin, readSmallFile, writeAtomically } from './files.ts';

const APISERVER_PATCH = /^kube-apiserver.*\.(json|yaml)$/;

type PatchFile = { readonly name: string } & (
  | { readonly text: string; readonly documents: readonly unknown[] }
  | { readonly error: string }
);

export interface PatchFolder {
  readonly path: string;
  /** The text of our patch, if it is there. */
  readonly ours: string | undefined;
  /** The other patches for kube-apiserver. */
  readonly others: readonly PatchFile[];
}

/** A folder that does not exist yet is empty. The errors complete the sentence "The folder cannot be used: ...". */
export async function readPatchFolder(path: string, manifest: string): Promise<PatchFolder> {
  if (manifest !== '-' && (await isWithin(path, dirname(manifest)))) {
    throw new UserError('the kubelet reads the files there as pods. Choose a folder outside it');
  }
  if (manifest !== '-' && (await isWithin(dirname(manifest), path))) {
    throw new UserError(
      'kubeadm would apply the manifest below it as a patch. Choose a folder that holds only patches',
    );
  }
  const names = statSync(path, { throwIfNoEntry: false }) ? await readdir(path, { recursive: true }) : [];
  const files = names.filter((name) => APISERVER_PATCH.test(basename(name))).map((name) => readPatch(path, name));
  const ours = files.find((file) => file.name === KUBEADM_PATCH_FILE && 'text' in file && isOurPatch(file.documents));
  return { path, ours: ours && 'text' in ours ? ours.text : undefined, others: files.filter((file) => file !== ours) };
}

export function checkPatchNameIsFree({ others }: PatchFolder): void {
  if (others.some(({ name }) => name === KUBEADM_PATCH_FILE)) {
    throw new UserError(
      `its ${KUBEADM_PATCH_FILE} has content that we did not write. Nothing was changed. ` +
        'Give that file another name that kubeadm applies, such as kube-apiserver-own+json.yaml',
    );
  }
}

/** Writes our patch, or removes it if `text` is undefined. Returns what to tell the user. */
export async function storePatch(folder: PatchFolder, text: string | undefined): Promise<string[]> {
  const file = join(folder.path, KUBEADM_PATCH_FILE);
  if (text === folder.ours) return [];
  if (text === undefined) {
    await rm(file);
    return [`Removed ${file}.`];
  }
  await mkdir(folder.path, { recursive: true });
  await writeAtomically(file, text);
  return [`Wrote ${file}. Give --patches ${folder.path} to every kubeadm upgrade and kubeadm join --control-plane.`];
}

/** For the patches that kubeadm applies after ours. */
export function overridingPatchWarnings({ path, others }: PatchFolder): string[] {
  return others
    .filter(({ name }) => name > KUBEADM_PATCH_FILE)
    .flatMap((file) => {
      const patch = `warning: kubeadm applies ${join(path, file.name)} after our patch`;
      if ('error' in file) return [`${patch}, and it cannot be checked: ${file.error}.`];
      const settings = overlapsOf(file.documents).join(' and ');
      return settings ? [`${patch}. It also sets ${settings}, and so it wins. Take that out of it.`] : [];
    });
}

/** For copies of our patch that --undo does not remove, since they were renamed or edited. */
export function leftoverPatchWarnings({ path, others }: PatchFolder): string[] {
  return others
    .filter((file) => 'documents' in file && hasUndoRecord(file.documents))
    .map(({ name }) => `warning: ${join(path, name)} holds our wiring, and kubeadm would apply it again. Take it out.`);
}

function readPatch(folder: string, name: string): PatchFile {
  try {
    if (!statSync(join(folder, name)).isFile()) return { name, error: 'it is not a regular file' };
    const text = readSmallFile(join(folder, name));
    return { name, text, documents: parseDocuments(text).map(({ data }) => data) };
  } catch (error) {
    return { name, error: messageOf(error) };
  }
}
