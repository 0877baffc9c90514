// What the other files in a folder of patches would do to the wiring at kubeadm's next upgrade.
import { join } from 'node:path';
import type { Cause, Note } from '../causes.ts';
import type { PatchFolder } from '../host/patch-folder.ts';
import {
  hasUndoRecord,
  KUBEADM_PATCH_FILE,
  overlapsOf,
  setsNameservers,
  whatToTakeOut,
} from '../manifest/kubeadm-patch.ts';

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
      onlyWarns: 'undo',
    }));
}
