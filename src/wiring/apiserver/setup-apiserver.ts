import type { V1Pod } from '@kubernetes/client-node';
import { KUBEADM_PATCHES } from '../../inspect/apiserver/apiserver.ts';
import { codeOf, messageOf, UserError } from '../../lib/errors.ts';
import { print } from '../../lib/output.ts';
import { PRODUCT } from '../../lib/product.ts';
import { printable, quote } from '../../lib/text.ts';
import { type ClusterChoice, readCluster } from './check/cluster-facts.ts';
import { chooseNameserver, orphanedNameservers, replacedNameservers } from './check/nameservers.ts';
import { messagesFor } from './check/notes.ts';
import { type Advice, isKubeadms, otherDistribution } from './distributions.ts';
import { readResolvConf, silentNameservers } from './host/dns.ts';
import { backUp, duplicateManifests, readSmallFile, writeAtomically } from './host/files.ts';
import {
  checkPatchNameIsFree,
  leftoverPatchWarnings,
  overridingPatchWarnings,
  type PatchFolder,
  readPatchFolder,
  storePatch,
} from './host/patch-folder.ts';
import { kubeadmPatch } from './manifest/kubeadm-patch.ts';
import { type PatchChoice, parsePod, patchManifest, revertManifest } from './manifest/manifest.ts';
import { nameserversOf } from './manifest/wiring.ts';

export interface ApiServerSetup extends ClusterChoice, Pick<PatchChoice, 'kubeletCa' | 'clusterDomain'> {
  readonly manifest: string;
  readonly dropNameserver: readonly string[];
  readonly resolvConf: string | undefined;
  readonly write: boolean;
  readonly backupDir: string | undefined;
  readonly undo: boolean;
  readonly kubeadmPatches: string | undefined;
  readonly kubeadmPatch: boolean;
}

/** What is on the host before the command. */
interface Found {
  readonly text: string;
  readonly pod: V1Pod;
  /** The manifest without our changes. */
  readonly originalText: string;
  readonly original: V1Pod;
  readonly patches: PatchFolder | undefined;
}

/** What should be there after it. */
interface Wanted {
  readonly text: string;
  readonly patch: string | undefined;
}

/** Standard output gets the manifest or the patch and nothing else, so that it can be redirected. */
export async function setUpApiServer(settings: ApiServerSetup): Promise<void> {
  const found = await readFiles(settings);
  const wanted = settings.undo ? await planUndo(found, settings) : await planWiring(found, settings);
  if (settings.write) await writeFiles(found, wanted, settings);
  else print((settings.kubeadmPatch && wanted.patch) || wanted.text);
}

async function readFiles(settings: ApiServerSetup): Promise<Found> {
  const { manifest, kubeadmPatches, undo } = settings;
  const found = await withFileErrors('--manifest', manifest, () => {
    const text = readSmallFile(manifest);
    const other = undo ? undefined : otherDistribution(manifest, text, settings.nameserver);
    const pod = parseOrExplain(text, other);
    if (other) {
      report(`warning: an edit of this file will not last: it is ${other.what}. Do this instead:`, ...other.steps);
    }
    const originalText = revertManifest(text);
    return { text, pod, originalText, original: parsePod(originalText) };
  });
  if (kubeadmPatches === undefined) return { ...found, patches: undefined };
  return withFileErrors('--kubeadm-patches', kubeadmPatches, async () => {
    const patches = await readPatchFolder(kubeadmPatches, manifest);
    if (!undo) checkPatchNameIsFree(patches);
    return { ...found, patches };
  });
}

function parseOrExplain(text: string, other: Advice | undefined): V1Pod {
  try {
    return parsePod(text);
  } catch (error) {
    if (!other || !(error instanceof UserError)) throw error;
    const steps = other.steps.join('\n').replace(/\.$/, '');
    throw new UserError(`it is ${other.what}. This command cannot edit it. Do this instead:\n${steps}`);
  }
}

async function planWiring({ text, pod, original, patches }: Found, settings: ApiServerSetup): Promise<Wanted> {
  const host = readResolvConf(settings.resolvConf, pod.spec?.hostNetwork === true);
  const cluster = await readCluster(settings, original, report);
  const nameserver = settings.nameserver ?? chooseNameserver(original, cluster, settings.namespace);
  // A site's own DNS can lie in the range for Services too, but it answers.
  const gone = await silentNameservers(orphanedNameservers(original, cluster));
  const obsolete = [...settings.dropNameserver, ...replacedNameservers(cluster), ...gone];
  const patched = await withFileErrors('--manifest', settings.manifest, () =>
    patchManifest(text, { ...settings, nameserver, obsolete, host }),
  );

  report(...messagesFor(patched, host, cluster), ...(patches ? overridingPatchWarnings(patches) : []));
  for (const address of settings.dropNameserver) {
    if (![...nameserversOf(original), ...host.nameservers].includes(address)) {
      report(`warning: --drop-nameserver ${address} is not among kube-apiserver's nameservers.`);
    }
  }
  if (settings.write && (await silentNameservers([nameserver])).length > 0) {
    report(
      `warning: ${nameserver} does not answer a DNS query from this host. Until it does, kubectl logs and exec can fail ` +
        'for every node. Check the address and that our DNS pods are ready, or run this again with --undo.',
    );
  }
  if (settings.write && !patches && isKubeadms(pod)) {
    report(
      'warning: kubeadm writes this manifest anew at each upgrade, without this wiring or with that of an older patch. ' +
        `To keep it, run this again with --kubeadm-patches ${KUBEADM_PATCHES}, and give kubeadm that folder as --patches.`,
    );
  }
  if (patched.text === text && !settings.kubeadmPatch) report('Nothing to change: the manifest is already set up.');
  return { text: patched.text, patch: kubeadmPatch(patched) };
}

async function planUndo(
  { text, pod, originalText, original, patches }: Found,
  settings: ApiServerSetup,
): Promise<Wanted> {
  if (patches) report(...leftoverPatchWarnings(patches));
  if (originalText === text) report(`Nothing to undo: the manifest has no changes by ${PRODUCT}.`);
  else {
    for (const address of await silentNameservers(nameserversOf(original))) {
      report(
        `warning: this restores the nameserver ${address}, which does not answer a DNS query from this host. Bring that ` +
          "server back at this address, or correct the pod's dnsConfig. Until then kube-apiserver may resolve no name.",
      );
    }
    if (settings.write && !patches && isKubeadms(pod)) {
      report(
        `If kubeadm has our patch, its next upgrade wires this again. --kubeadm-patches ${KUBEADM_PATCHES} removes it.`,
      );
    }
  }
  return { text: originalText, patch: undefined };
}

/** The manifest comes last, so that kube-apiserver is restarted only once all else has worked. */
async function writeFiles({ text, pod, patches }: Found, wanted: Wanted, settings: ApiServerSetup): Promise<void> {
  const { manifest, backupDir } = settings;
  const backup = await withFileErrors('--manifest', manifest, async () => {
    for (const copy of await duplicateManifests(manifest, pod.metadata?.name)) {
      report(`warning: ${copy} defines the same pod, and the kubelet may run it instead. Move it out of that folder.`);
    }
    return wanted.text === text ? undefined : backUp(manifest, text, backupDir);
  });
  if (patches) {
    report(...(await withFileErrors('--kubeadm-patches', patches.path, () => storePatch(patches, wanted.patch))));
  }
  if (backup === undefined) return;
  await withFileErrors('--manifest', manifest, () => writeAtomically(manifest, wanted.text));
  report(
    `Wrote ${manifest}. Its backup is ${backup}.`,
    'The kubelet now restarts kube-apiserver. Wait until it is back before you go on to another host.',
  );
}

/** Adds the flag and its value to errors about the content or from the file system. */
async function withFileErrors<T>(flag: string, path: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof UserError) && codeOf(error) === undefined) throw error;
    const advice = codeOf(error) === 'EACCES' ? '. Run this as root' : '';
    throw new UserError(`${flag} ${quote(path)} cannot be used: ${messageOf(error)}${advice}.`);
  }
}

function report(...lines: string[]): void {
  for (const line of lines) process.stderr.write(`${printable(line)}\n`);
}
