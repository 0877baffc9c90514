// The first step of the transaction: works out a change, and whether it may be made. It writes nothing.
import { createHash } from 'node:crypto';
import { join, resolve } from 'node:path';
import { isKubeadms, KUBEADM_PATCHES, nameserversOf } from '../../../inspect/apiserver/apiserver.ts';
import { type Cause, type Note, usingFile } from '../causes.ts';
import { silentNameservers } from '../host/dns.ts';
import type { FileEdit, HostPaths } from '../host/files.ts';
import { type PatchFolder, readKnownFolders, readNamedFolder } from '../host/patch-folder.ts';
import { KUBEADM_PATCH_FILE, kubeadmPatch } from '../manifest/kubeadm-patch.ts';
import { type Endpoint, endpointOf } from '../transaction/probe.ts';
import { duplicateManifests, editedPatches, patchHazards } from './file-hazards.ts';
import { nameHazards } from './name-hazards.ts';
import { podHazards } from './pod-hazards.ts';
import type { ChangeRequest } from './request.ts';
import { type Manifest, planWiring, readManifest, type WiringPlan } from './wiring-plan.ts';

export interface Change {
  /** The same for the same edit of the manifest, so that a caller can remember one that failed. */
  readonly id: string;
  readonly paths: HostPaths;
  /** False where only a patch changes. Both texts of the manifest are then the same. */
  readonly restarts: boolean;
  readonly manifest: Required<FileEdit>;
  readonly others: FileEdit[];
  readonly endpoint: Endpoint;
}

export type Verdict =
  | { readonly status: 'refused'; readonly causes: readonly Cause[] }
  | { readonly status: 'unchanged' }
  | { readonly status: 'approved'; readonly change: Change };

/** What the manifest and the kubeadm patch should hold. */
interface Desired {
  readonly text: string;
  /** These two are undefined for an undo. */
  readonly patch?: string;
  readonly plan?: WiringPlan;
  readonly hazards: readonly Cause[];
}

/** What a write would put in the files. It warns of the hazards that show without a DNS query. */
export async function previewChange(request: ChangeRequest, note: Note): Promise<Desired> {
  const manifest = await readManifest(request.manifest);
  const folders = await namedFolders(request);
  const desired = await desiredFiles(manifest, request, folders, note);
  for (const cause of desired.hazards) warnOf(cause, note);
  const isRefused = desired.hazards.some((cause) => stops(cause, request, folders));
  if (isRefused) note('--write refuses this, unless you give --force.');
  return desired;
}

/** Throws a `Refusal` where there is no change to judge. */
export async function checkChange(request: ChangeRequest, note: Note): Promise<Verdict> {
  const { manifest: path, backupDir, undo, force } = request;
  const manifest = await readManifest(path);
  const named = await namedFolders(request);
  const [known, duplicates] = await usingFile('--manifest', path, () =>
    Promise.all([readKnownFolders(request, named[0]), duplicateManifests(path, manifest.original.metadata?.name)]),
  );
  const folders = [...named, ...known.folders.filter(hasOurPatch)];
  const { text, patch, plan, hazards: inPod } = await desiredFiles(manifest, request, folders, note);
  const edited = [...named, ...known.folders].flatMap(editedPatches);
  if (folders.length + edited.length === 0 && isKubeadms(manifest.original)) note(aboutNoPatch(undo));

  const patches = folders.map(({ path, ours }) => ({
    path: join(path, KUBEADM_PATCH_FILE),
    before: ours,
    after: patch,
  }));
  const others = [...(undo ? [] : [known.listing]), ...patches].filter(({ before, after }) => before !== after);
  const restarts = text !== manifest.text;
  const changes = restarts || others.length > 0;
  const inNames = plan ? await nameHazards(plan, note) : [];
  const hazards = [...inPod, ...inNames, ...duplicates, ...edited];
  const causes = changes && !force ? hazards.filter((cause) => stops(cause, request, folders)) : [];
  for (const cause of hazards) if (!causes.includes(cause)) warnOf(cause, note);
  if (causes.length > 0) return { status: 'refused', causes };
  if (!changes) return { status: 'unchanged' };
  const change = {
    id: createHash('sha256').update(manifest.text).update(text).digest('hex'),
    paths: { manifest: path, backupDir },
    restarts,
    manifest: { path: resolve(path), before: manifest.text, after: text },
    others,
    endpoint: endpointOf(manifest.original),
  };
  return { status: 'approved', change };
}

function stops({ onlyWarns }: Cause, { undo, agentClient }: ChangeRequest, folders: readonly PatchFolder[]): boolean {
  const isCase = { undo, person: !agentClient, rewiring: !!agentClient && folders.some(hasOurPatch) };
  return !onlyWarns?.some((name) => isCase[name]);
}

function warnOf({ message }: Cause, note: Note): void {
  note(`warning: ${message}`);
}

function hasOurPatch({ ours }: PatchFolder): boolean {
  return ours !== undefined;
}

async function namedFolders({ kubeadmPatches, manifest, undo }: ChangeRequest): Promise<PatchFolder[]> {
  return kubeadmPatches === undefined ? [] : [await readNamedFolder(kubeadmPatches, manifest, !undo)];
}

async function desiredFiles(
  manifest: Manifest,
  request: ChangeRequest,
  folders: PatchFolder[],
  note: Note,
): Promise<Desired> {
  if (request.undo) return { text: manifest.originalText, hazards: await undoHazards(manifest) };
  const plan = await planWiring(manifest, request, note);
  const hazards = [...podHazards(plan), ...folders.flatMap((folder) => patchHazards(folder, note))];
  return { text: plan.text, patch: kubeadmPatch(plan), plan, hazards };
}

async function undoHazards({ text, originalText, original }: Manifest): Promise<Cause[]> {
  const restored = text === originalText ? [] : nameserversOf(original);
  return (await silentNameservers(restored)).map((address) => ({
    id: 'old_nameserver_silent',
    message:
      `The undo restores the nameserver ${address}, which does not answer a DNS query from this host, so kube-apiserver ` +
      'may resolve no name. Bring that server back at this address, or follow "Going back" in docs/migration.md.',
    // Without the first, an agent would leave every host unable to find its kubelets.
    onlyWarns: [address === restored[0] ? 'person' : 'undo'],
  }));
}

function aboutNoPatch(undo: boolean): string {
  return undo
    ? 'No kubeadm patch of ours was found. If you keep one in another folder, name it with --kubeadm-patches.'
    : 'warning: kubeadm writes this manifest again at each upgrade, without this wiring. To keep it, run this again ' +
        `with --kubeadm-patches ${KUBEADM_PATCHES}, and give kubeadm that folder as --patches.`;
}
