// What other files would do to the wiring: those beside the manifest now, and patches at kubeadm's next upgrade.
import { statSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Cause, Note } from '../causes.ts';
import { readSmallFile, resolveLinks } from '../host/files.ts';
import type { PatchFolder } from '../host/patch-folder.ts';
import {
  hasUndoRecord,
  KUBEADM_PATCH_FILE,
  overlapsOf,
  setsNameservers,
  whatToTakeOut,
} from '../manifest/kubeadm-patch.ts';
import { parsePod } from '../manifest/manifest.ts';

/** For other files in the folder that define the same pod, such as a copy made before an edit. */
export async function duplicateManifests(path: string, podName: string | undefined): Promise<Cause[]> {
  const causes: Cause[] = [];
  for (const name of await readdir(dirname(path))) {
    const other = join(dirname(path), name);
    if (name.startsWith('.') || (await resolveLinks(other)) === (await resolveLinks(path))) continue;
    if (!definesPod(other, podName)) continue;
    const message = `${other} defines the same pod, and the kubelet may run it instead. Move it out of that folder.`;
    causes.push({ id: 'duplicate_manifest', message, onlyWarns: ['undo'] });
  }
  return causes;
}

function definesPod(path: string, podName: string | undefined): boolean {
  try {
    return statSync(path).isFile() && parsePod(readSmallFile(path)).metadata?.name === podName;
  } catch {
    // It is another program's pod, or no pod at all.
    return false;
  }
}

/** For the patches that kubeadm applies after ours. What may be harmless goes to `note`. */
export function patchHazards({ path, others }: PatchFolder, note: Note): Cause[] {
  return others.flatMap((file): Cause | [] => {
    if (file.name <= KUBEADM_PATCH_FILE || hasUndoRecord(file.documents)) return [];
    const later = `kubeadm applies ${join(path, file.name)} after our patch`;
    const settings = overlapsOf(file.documents).join(' and ');
    if (setsNameservers(file.documents)) {
      const message = `${later}. It sets the nameservers, so an upgrade would undo the wiring. Take them out of it.`;
      return { id: 'patch_overridden', message };
    }
    if (file.error) note(`warning: ${later}, and it cannot be checked: ${file.error}.`);
    if (settings) note(`warning: ${later}. It also sets ${settings}, and may undo the wiring. Take that out of it.`);
    return [];
  });
}

/** For copies of our patch that we neither update nor remove, since they were renamed or edited. */
export function editedPatches({ path, others }: PatchFolder): Cause[] {
  return others
    .filter(({ documents }) => hasUndoRecord(documents))
    .map(({ name, documents }) => ({
      id: 'patch_edited',
      message:
        `${join(path, name)} holds an old copy of our wiring, and kubeadm would apply it. It was edited or renamed, ` +
        `so we leave it as it is. ${whatToTakeOut(documents)}`,
      onlyWarns: ['undo'],
    }));
}
