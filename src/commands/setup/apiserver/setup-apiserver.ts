import { connect } from '../../../kube/client.ts';
import type { KubeconfigChoice } from '../../../kube/kubeconfig.ts';
import { codeOf, messageOf, UserError } from '../../../lib/errors.ts';
import { PRODUCT } from '../../../lib/product.ts';
import { printable, quote } from '../../../lib/text.ts';
import { kubeadmPatch } from './kubeadm-patch.ts';
import { type PatchChoice, type Patched, parsePod, patchManifest, revertManifest } from './manifest.ts';
import { backUp, readSmallFile, replaceManifest, rivalManifests } from './manifest-file.ts';
import { findOurNameserver, readHostResolver } from './nameservers.ts';

export interface ApiServerSetup extends KubeconfigChoice, Pick<PatchChoice, 'kubeletCa' | 'clusterDomain'> {
  readonly namespace: string;
  readonly manifest: string;
  readonly nameserver: string | undefined;
  readonly resolvConf: string | undefined;
  readonly write: boolean;
  readonly backupDir: string | undefined;
  readonly undo: boolean;
  readonly kubeadmPatch: boolean;
}

/** Standard output gets the manifest or the patch and nothing else, so that it can be redirected. */
export async function setUpApiServer(settings: ApiServerSetup): Promise<void> {
  const text = await aboutManifest(settings, () => readSmallFile(settings.manifest));
  if (settings.undo) {
    const reverted = await aboutManifest(settings, () => revertManifest(text));
    if (reverted === text) tell(`Nothing to undo: the manifest has no changes by ${PRODUCT}.`);
    return deliver(text, reverted, settings);
  }

  const pod = await aboutManifest(settings, () => parsePod(text));
  const host = await readHostResolver(settings.resolvConf, pod.spec?.hostNetwork === true);
  const nameserver = settings.nameserver ?? (await findOurNameserver(connect(settings), settings.namespace));
  const patched = await aboutManifest(settings, () => patchManifest(text, { ...settings, nameserver, host }));
  for (const note of notesOn(patched)) tell(note);
  if (settings.kubeadmPatch) process.stdout.write(kubeadmPatch(patched));
  else {
    if (patched.text === text) tell('Nothing to change: the manifest is set up already.');
    await deliver(text, patched.text, settings);
  }
}

async function deliver(before: string, after: string, settings: ApiServerSetup): Promise<void> {
  const { manifest, write, backupDir } = settings;
  if (!write) {
    process.stdout.write(after);
    return;
  }
  await aboutManifest(settings, async () => {
    for (const rival of await rivalManifests(manifest, parsePod(before).metadata?.name)) {
      tell(`warning: ${rival} defines the same pod, and the kubelet may run it instead. Move it out of that folder.`);
    }
    if (after === before) return;
    const backup = await backUp(manifest, before, backupDir);
    await replaceManifest(manifest, after);
    tell(`Wrote ${manifest}. Its backup is ${backup}.`);
    tell('The kubelet now restarts kube-apiserver. Wait until it is back before you go on to another host.');
  });
}

function notesOn({ record: { before, after }, droppedNameservers }: Patched): string[] {
  const [ours, ...fallbacks] = after.nameservers ?? [];
  return [
    fallbacks.length > 0
      ? `kube-apiserver asks ${ours}, and while that is down ${fallbacks.join(' and ')}.`
      : `warning: the host has no other nameserver, so kube-apiserver resolves nothing while ${ours} is down. ` +
        'If it finds etcd by name, give --resolv-conf a file that lists one.',
    droppedNameservers.length > 0 &&
      `warning: a resolver takes three nameservers, which leaves no room for ${droppedNameservers.join(', ')}.`,
    before.kubeletCa !== after.kubeletCa && "warning: kube-apiserver no longer verifies the kubelets' certificates.",
  ].filter((note) => note !== false);
}

/** Names the file in a fault of its content or of the file system. */
async function aboutManifest<T>({ manifest }: ApiServerSetup, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof UserError) && codeOf(error) === undefined) throw error;
    const advice = codeOf(error) === 'EACCES' ? '. Run this as root' : '';
    throw new UserError(`--manifest ${quote(manifest)} cannot be used: ${messageOf(error)}${advice}.`);
  }
}

function tell(line: string): void {
  process.stderr.write(`${printable(line)}\n`);
}
