// The first step of the transaction: works out a change, and whether it may be made. It writes nothing.
import { createHash } from 'node:crypto';
import { resolve } from 'node:path';
import { isKubeadms, KUBEADM_PATCHES } from '../../../inspect/apiserver/apiserver.ts';
import { type Cause, type Note, Refusal, usingFile } from '../causes.ts';
import { silentNameservers } from '../host/dns.ts';
import { duplicateManifests, type FileEdit, type HostPaths } from '../host/files.ts';
import { type PatchFolder, patchEdit, readKnownFolders, readNamedFolder } from '../host/patch-folder.ts';
import { kubeadmPatch } from '../manifest/kubeadm-patch.ts';
import { nameserversOf } from '../manifest/wiring.ts';
import { type Endpoint, endpointOf } from '../transaction/probe.ts';
import { nameHazards } from './name-hazards.ts';
import { noteLeftoverPatches, patchHazards } from './patch-hazards.ts';
import { type Manifest, planWiring, readManifest, type WiringRequest } from './plan.ts';
import { podHazards } from './pod-hazards.ts';

export interface ChangeRequest extends WiringRequest {
  readonly undo: boolean;
  /** Turns each hazard into a warning. */
  readonly force: boolean;
}

export interface Change {
  /** The same for the same edit of the manifest, so that a caller can remember one that failed. */
  readonly id: string;
  readonly paths: HostPaths;
  /** Both texts are the same where only a patch changes. kube-apiserver is then not restarted. */
  readonly manifest: Required<FileEdit>;
  readonly others: FileEdit[];
  readonly endpoint: Endpoint;
}

export interface Refused {
  readonly status: 'refused';
  readonly causes: readonly Cause[];
  /** Whether `force` would go on. */
  readonly forceable: boolean;
}

/** `hazards` are those that did not stop it, because nothing changes or because of `force`. */
export type Verdict =
  | Refused
  | { readonly status: 'unchanged'; readonly hazards: readonly Cause[] }
  | { readonly status: 'approved'; readonly hazards: readonly Cause[]; readonly change: Change };

interface Wanted {
  readonly text: string;
  readonly patch: string | undefined;
  readonly hazards: readonly Cause[];
}

export function checkChange(request: ChangeRequest, note: Note): Promise<Verdict> {
  return judge(request, note).catch(refused);
}

/** What a write would put in the files, with the hazards that show without a DNS query. Throws a `Refusal`. */
export async function previewChange(request: ChangeRequest, note: Note): Promise<Wanted> {
  const manifest = await readManifest(request.manifest);
  const named = await namedFolder(request);
  const folders = named ? [named] : [];
  return request.undo ? wantUndone(manifest, note) : wantWired(manifest, request, folders, false, note);
}

export function refused(error: unknown): Refused {
  if (!(error instanceof Refusal)) throw error;
  return { status: 'refused', causes: [{ id: error.id, message: error.message }], forceable: false };
}

async function judge(request: ChangeRequest, note: Note): Promise<Verdict> {
  const { manifest: path, backupDir, undo, force } = request;
  const manifest = await readManifest(path);
  const named = await namedFolder(request);
  const [known, copies] = await usingFile('--manifest', path, () =>
    Promise.all([readKnownFolders(request, named), duplicateManifests(path, manifest.original.metadata?.name)]),
  );
  const folders = [...(named ? [named] : []), ...known.folders.filter(({ ours }) => ours !== undefined)];
  const { text, patch, hazards } = await (undo
    ? wantUndone(manifest, note)
    : wantWired(manifest, request, folders, true, note));

  for (const copy of copies) {
    note(`warning: ${copy} defines the same pod, and the kubelet may run it instead. Move it out of that folder.`);
  }
  for (const folder of new Set([...folders, ...known.folders])) noteLeftoverPatches(folder, note);
  if (folders.length === 0 && isKubeadms(manifest.original)) note(aboutNoPatch(undo));

  const others = [...(undo ? [] : [known.listing]), ...folders.map((folder) => patchEdit(folder, patch))].filter(
    ({ before, after }) => before !== after,
  );
  if (text === manifest.text && others.length === 0) return { status: 'unchanged', hazards };
  if (hazards.length > 0 && !force) return { status: 'refused', causes: hazards, forceable: true };
  const change = {
    id: createHash('sha256').update(manifest.text).update(text).digest('hex'),
    paths: { manifest: path, backupDir },
    manifest: { path: resolve(path), before: manifest.text, after: text },
    others,
    endpoint: endpointOf(manifest.original),
  };
  return { status: 'approved', hazards, change };
}

async function namedFolder({ kubeadmPatches, manifest, undo }: ChangeRequest): Promise<PatchFolder | undefined> {
  return kubeadmPatches === undefined ? undefined : readNamedFolder(kubeadmPatches, manifest, !undo);
}

async function wantWired(
  manifest: Manifest,
  request: ChangeRequest,
  folders: readonly PatchFolder[],
  askDns: boolean,
  note: Note,
): Promise<Wanted> {
  const plan = await planWiring(manifest, request, askDns, note);
  const hazards = [
    ...podHazards(plan, request.unattended ? undefined : note),
    ...folders.flatMap((folder) => patchHazards(folder, note)),
    ...(askDns ? await nameHazards(plan, note) : []),
  ];
  return { text: plan.text, patch: kubeadmPatch(plan), hazards };
}

async function wantUndone({ text, originalText, original }: Manifest, note: Note): Promise<Wanted> {
  for (const address of await silentNameservers(text === originalText ? [] : nameserversOf(original))) {
    note(
      `warning: this restores the nameserver ${address}, which does not answer a DNS query from this host. Bring that ` +
        "server back at this address, or correct the pod's dnsConfig. Until then kube-apiserver may resolve no name.",
    );
  }
  return { text: originalText, patch: undefined, hazards: [] };
}

function aboutNoPatch(undo: boolean): string {
  return undo
    ? 'No kubeadm patch of ours was found. If you keep one in another folder, name it with --kubeadm-patches.'
    : 'warning: kubeadm writes this manifest anew at each upgrade, without this wiring. To keep it, run this again ' +
        `with --kubeadm-patches ${KUBEADM_PATCHES}, and give kubeadm that folder as --patches.`;
}
