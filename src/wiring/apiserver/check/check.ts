// The first step of the transaction: works out a change, and whether it may be made. It writes nothing.
import { createHash } from 'node:crypto';
import { join, resolve } from 'node:path';
import { isKubeadms, KUBEADM_PATCHES } from '../../../inspect/apiserver/apiserver.ts';
import { type Cause, type Note, Refusal, usingFile } from '../causes.ts';
import { silentNameservers } from '../host/dns.ts';
import { duplicateManifests, type FileEdit, type HostPaths } from '../host/files.ts';
import { type PatchFolder, readKnownFolders, readNamedFolder } from '../host/patch-folder.ts';
import { KUBEADM_PATCH_FILE, kubeadmPatch } from '../manifest/kubeadm-patch.ts';
import { nameserversOf } from '../manifest/wiring.ts';
import { type Endpoint, endpointOf } from '../transaction/probe.ts';
import { nameHazards } from './name-hazards.ts';
import { editedPatches, patchHazards } from './patch-hazards.ts';
import { type Manifest, planWiring, readManifest, type WiringPlan, type WiringRequest } from './plan.ts';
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
  /** These two are undefined for an undo. */
  readonly patch?: string;
  readonly plan?: WiringPlan;
  readonly hazards: readonly Cause[];
}

export function checkChange(request: ChangeRequest, note: Note): Promise<Verdict> {
  return judge(request, note).catch(refused);
}

/** What a write would put in the files, with the hazards that show without a DNS query. Throws a `Refusal`. */
export async function previewChange(request: ChangeRequest, note: Note): Promise<Wanted> {
  return want(await readManifest(request.manifest), request, await namedFolders(request), note);
}

export function refused(error: unknown): Refused {
  if (!(error instanceof Refusal)) throw error;
  return { status: 'refused', causes: [{ id: error.id, message: error.message }], forceable: false };
}

async function judge(request: ChangeRequest, note: Note): Promise<Verdict> {
  const { manifest: path, backupDir, undo, force } = request;
  const manifest = await readManifest(path);
  const named = await namedFolders(request);
  const [known, copies] = await usingFile('--manifest', path, () =>
    Promise.all([readKnownFolders(request, named[0]), duplicateManifests(path, manifest.original.metadata?.name)]),
  );
  const folders = [...named, ...known.folders.filter(({ ours }) => ours !== undefined)];
  const { text, patch, plan, hazards: inPod } = await want(manifest, request, folders, note);
  const edited = [...named, ...known.folders].flatMap(editedPatches);
  const inFiles = [...copies.map(duplicateManifest), ...edited];
  // --undo is the way out, so no file stops it.
  if (undo) for (const { message } of inFiles) note(`warning: ${message}`);
  const found = plan ? [...inPod, ...(await nameHazards(plan, note)), ...inFiles] : inPod;
  // Any kubelet can report a Hostname that nobody knows. That must not keep a host unwired after an upgrade.
  const isRewiring = request.unattended === true && folders.some(({ ours }) => ours !== undefined);
  const hazards = found.filter(({ id }) => !(isRewiring && id === 'node_unresolvable'));
  for (const cause of found) if (!hazards.includes(cause)) note(`warning: ${cause.message}`);
  if (folders.length + edited.length === 0 && isKubeadms(manifest.original)) note(aboutNoPatch(undo));

  const patches = folders.map(({ path, ours }) => ({
    path: join(path, KUBEADM_PATCH_FILE),
    before: ours,
    after: patch,
  }));
  const others = [...(undo ? [] : [known.listing]), ...patches].filter(({ before, after }) => before !== after);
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

async function namedFolders({ kubeadmPatches, manifest, undo }: ChangeRequest): Promise<PatchFolder[]> {
  return kubeadmPatches === undefined ? [] : [await readNamedFolder(kubeadmPatches, manifest, !undo)];
}

async function want(manifest: Manifest, request: ChangeRequest, folders: PatchFolder[], note: Note): Promise<Wanted> {
  if (request.undo) return wantUndone(manifest, request, note);
  const plan = await planWiring(manifest, request, note);
  const causes = [...podHazards(plan), ...folders.flatMap((folder) => patchHazards(folder, note))];
  const hazards = causes.filter(({ uncertain }) => request.unattended || !uncertain);
  for (const cause of causes) if (!hazards.includes(cause)) note(`warning: ${cause.message}`);
  return { text: plan.text, patch: kubeadmPatch(plan), plan, hazards };
}

async function wantUndone(manifest: Manifest, { unattended }: ChangeRequest, note: Note): Promise<Wanted> {
  const { text, originalText, original } = manifest;
  const restored = text === originalText ? [] : nameserversOf(original);
  const hazards: Cause[] = [];
  for (const address of await silentNameservers(restored)) {
    const fault = `the nameserver ${address}, which does not answer a DNS query from this host. Bring that server back at this address`;
    // A person can go on to correct the pod. An agent would leave every host unable to find its kubelets.
    if (unattended && address === restored[0]) {
      const message = `The undo would restore ${fault}, or follow "Going back" in docs/migration.md.`;
      hazards.push({ id: 'old_nameserver_silent', message });
    } else {
      note(
        `warning: this restores ${fault}, or correct the pod's dnsConfig. Until then kube-apiserver may resolve no name.`,
      );
    }
  }
  return { text: originalText, hazards };
}

function duplicateManifest(path: string): Cause {
  const message = `${path} defines the same pod, and the kubelet may run it instead. Move it out of that folder.`;
  return { id: 'duplicate_manifest', message };
}

function aboutNoPatch(undo: boolean): string {
  return undo
    ? 'No kubeadm patch of ours was found. If you keep one in another folder, name it with --kubeadm-patches.'
    : 'warning: kubeadm writes this manifest again at each upgrade, without this wiring. To keep it, run this again ' +
        `with --kubeadm-patches ${KUBEADM_PATCHES}, and give kubeadm that folder as --patches.`;
}
