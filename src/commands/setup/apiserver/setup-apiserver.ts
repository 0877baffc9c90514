import { connect } from '../../../kube/client.ts';
import type { KubeconfigChoice } from '../../../kube/kubeconfig.ts';
import { codeOf, messageOf, UserError } from '../../../lib/errors.ts';
import { PRODUCT } from '../../../lib/product.ts';
import { printable, quote } from '../../../lib/text.ts';
import { kubeadmPatch } from './kubeadm-patch.ts';
import { type PatchChoice, type Patched, parsePod, patchManifest, revertManifest } from './manifest.ts';
import { backUp, duplicateManifests, readSmallFile, replaceManifest } from './manifest-file.ts';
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
  const text = await withManifestErrors(settings, () => readSmallFile(settings.manifest));
  if (settings.undo) {
    const reverted = await withManifestErrors(settings, () => revertManifest(text));
    if (reverted === text) report(`Nothing to undo: the manifest has no changes by ${PRODUCT}.`);
    return printOrWrite(text, reverted, settings);
  }

  const pod = await withManifestErrors(settings, () => parsePod(text));
  const host = await readHostResolver(settings.resolvConf, pod.spec?.hostNetwork === true);
  const nameserver = settings.nameserver ?? (await findOurNameserver(connect(settings), settings.namespace));
  const patched = await withManifestErrors(settings, () => patchManifest(text, { ...settings, nameserver, host }));
  for (const message of messagesFor(patched)) report(message);
  if (settings.kubeadmPatch) process.stdout.write(kubeadmPatch(patched));
  else {
    if (patched.text === text) report('Nothing to change: the manifest is already set up.');
    await printOrWrite(text, patched.text, settings);
  }
}

async function printOrWrite(before: string, after: string, settings: ApiServerSetup): Promise<void> {
  const { manifest, write, backupDir } = settings;
  if (!write) {
    process.stdout.write(after);
    return;
  }
  await withManifestErrors(settings, async () => {
    for (const copy of await duplicateManifests(manifest, parsePod(before).metadata?.name)) {
      report(`warning: ${copy} defines the same pod, and the kubelet may run it instead. Move it out of that folder.`);
    }
    if (after === before) return;
    const backup = await backUp(manifest, before, backupDir);
    await replaceManifest(manifest, after);
    report(`Wrote ${manifest}. Its backup is ${backup}.`);
    report('The kubelet now restarts kube-apiserver. Wait until it is back before you go on to another host.');
  });
}

function messagesFor({ record: { before, after }, droppedNameservers }: Patched): string[] {
  const [ours, ...fallbacks] = after.nameservers ?? [];
  return [
    fallbacks.length > 0
      ? `kube-apiserver asks ${ours}, and while that is down ${fallbacks.join(' and ')}.`
      : `warning: the host has no other nameserver, so kube-apiserver resolves nothing while ${ours} is down. ` +
        'If it finds etcd by name, give --resolv-conf a file that lists one.',
    droppedNameservers.length > 0 &&
      `warning: a resolver takes three nameservers, which leaves no room for ${droppedNameservers.join(', ')}.`,
    before.kubeletCa !== after.kubeletCa && "warning: kube-apiserver no longer verifies the kubelets' certificates.",
  ].filter((message) => message !== false);
}

/** Adds the file's name to errors about its content or from the file system. */
async function withManifestErrors<T>({ manifest }: ApiServerSetup, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof UserError) && codeOf(error) === undefined) throw error;
    const advice = codeOf(error) === 'EACCES' ? '. Run this as root' : '';
    throw new UserError(`--manifest ${quote(manifest)} cannot be used: ${messageOf(error)}${advice}.`);
  }
}

function report(line: string): void {
  process.stderr.write(`${printable(line)}\n`);
}
