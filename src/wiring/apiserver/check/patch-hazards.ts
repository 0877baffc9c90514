// What the other files in a folder of patches would do to the wiring at kubeadm's next upgrade.
import { join } from 'node:path';
import type { Cause, Note } from '../causes.ts';
import type { PatchFolder } from '../host/patch-folder.ts';
import { hasUndoRecord, KUBEADM_PATCH_FILE, overlapsOf, setsNameservers } from '../manifest/kubeadm-patch.ts';

/** For the patches that kubeadm applies after ours. What may be harmless goes to `note`. */
export function patchHazards({ path, others }: PatchFolder, note: Note): Cause[] {
  const hazards: Cause[] = [];
  for (const file of others.filter(({ name }) => name > KUBEADM_PATCH_FILE)) {
    const later = `kubeadm applies ${join(path, file.name)} after our patch`;
    if ('error' in file) note(`warning: ${later}, and it cannot be checked: ${file.error}.`);
    else if (setsNameservers(file.documents)) {
      const message = `${later}. It sets the nameservers, so an upgrade would undo the wiring. Take them out of it.`;
      hazards.push({ id: 'patch_overridden', message });
    } else {
      const settings = overlapsOf(file.documents).join(' and ');
      if (settings) note(`warning: ${later}. It also sets ${settings}, and may undo the wiring. Take that out of it.`);
    }
  }
  return hazards;
}

/** For copies of our patch that we neither update nor remove, since they were renamed or edited. */
export function noteLeftoverPatches({ path, others }: PatchFolder, note: Note): void {
  for (const { name } of others.filter((file) => 'documents' in file && hasUndoRecord(file.documents))) {
    note(`warning: ${join(path, name)} holds our wiring as it once was, and kubeadm would apply it. Take it out.`);
  }
}
