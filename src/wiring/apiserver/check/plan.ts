// Reads the host's files and the cluster, and works out what the manifest and the patch should be.
import { existsSync } from 'node:fs';
import type { V1Pod } from '@kubernetes/client-node';
import { UserError } from '../../../lib/errors.ts';
import { type Note, OTHER_WAYS, Refusal, usingFile } from '../causes.ts';
import { type HostsEntry, readHostsFile, readResolvConf, silentNameservers } from '../host/dns.ts';
import { type HostPaths, readSmallFile } from '../host/files.ts';
import { type PatchChoice, type Patched, parsePod, patchManifest, revertManifest } from '../manifest/manifest.ts';
import type { ResolvConf } from '../manifest/resolver.ts';
import { type ClusterChoice, readClusterFacts } from './cluster-facts.ts';
import { type ClusterFacts, chooseNameserver, orphanedNameservers, replacedNameservers } from './nameservers.ts';
import { notesFor, whyEditWillNotLast } from './notes.ts';

export interface WiringRequest extends HostPaths, ClusterChoice, Pick<PatchChoice, 'kubeletCa' | 'clusterDomain'> {
  readonly dropNameserver: readonly string[];
  readonly resolvConf?: string;
  readonly hostsFile?: string;
  /** A folder that should get our patch. One that has it already is kept up to date without this. */
  readonly kubeadmPatches?: string;
}

export interface Manifest {
  readonly text: string;
  /** Without our changes. */
  readonly originalText: string;
  readonly original: V1Pod;
}

/** The new manifest, and all that is known of where it will run. */
export interface WiringPlan extends Patched {
  readonly nameserver: string;
  readonly host: ResolvConf;
  /** What the pod gets of the host's /etc/hosts. */
  readonly hostsFile: readonly HostsEntry[];
  readonly cluster: ClusterFacts;
}

export function readManifest(path: string): Promise<Manifest> {
  const noStaticPod = (why: string): Refusal =>
    new Refusal('no_static_pod', `${why}. Where kube-apiserver is no static pod, ${OTHER_WAYS}`);
  return usingFile('--manifest', path, () => {
    if (path !== '-' && !existsSync(path)) throw noStaticPod('there is no such file');
    const text = readSmallFile(path);
    try {
      parsePod(text);
    } catch (error) {
      throw error instanceof UserError ? noStaticPod(error.message) : error;
    }
    const originalText = revertManifest(text);
    return { text, originalText, original: parsePod(originalText) };
  });
}

/** `withNodes` reads the Nodes even where the manifest gives no reason to. */
export async function planWiring(
  { text, original }: Manifest,
  request: WiringRequest,
  withNodes: boolean,
  note: Note,
): Promise<WiringPlan> {
  const fleeting = whyEditWillNotLast(request.manifest, original);
  if (fleeting) note(`warning: an edit of this file will not last: it is ${fleeting}.`);
  const hostNetwork = original.spec?.hostNetwork === true;
  const host = await readResolvConf(request.resolvConf, hostNetwork);
  const cluster = await readClusterFacts(request, original, withNodes, note);
  const nameserver = request.nameserver ?? chooseNameserver(original, cluster, request.namespace);
  // A site's own DNS can lie in the range for Services too, but it answers.
  const gone = await silentNameservers(orphanedNameservers(original, cluster));
  const obsolete = [...request.dropNameserver, ...replacedNameservers(cluster), ...gone];
  const patched = await usingFile('--manifest', request.manifest, () =>
    patchManifest(text, { ...request, nameserver, obsolete, host }),
  );
  const plan = {
    ...patched,
    nameserver,
    host,
    hostsFile: hostNetwork ? readHostsFile(request.hostsFile) : [],
    cluster,
  };
  for (const line of notesFor(plan, request.dropNameserver)) note(line);
  return plan;
}
