// Reads the host's files and the cluster, and works out what the manifest and the patch should be.
import { existsSync } from 'node:fs';
import type { V1Pod } from '@kubernetes/client-node';
import { etcdNamesInDns } from '../../../inspect/apiserver/boot-hazard.ts';
import { UserError } from '../../../lib/errors.ts';
import { type Note, OTHER_WAYS, Refusal, usingFile } from '../causes.ts';
import { type HostsEntry, readHostsOfPod, readResolvConf } from '../host/dns.ts';
import { readSmallFile } from '../host/files.ts';
import { type Patched, parsePod, patchManifest, revertManifest } from '../manifest/manifest.ts';
import type { ResolvConf } from '../manifest/resolver.ts';
import { type ClusterFacts, readClusterFacts } from './cluster-facts.ts';
import { chooseNameserver, obsoleteNameservers } from './nameservers.ts';
import { notesFor, whyEditWillNotLast } from './notes.ts';
import type { ChangeRequest } from './request.ts';

export interface Manifest {
  readonly text: string;
  /** Without our changes. */
  readonly originalText: string;
  readonly original: V1Pod;
}

/** The new manifest, and all that is known of where it will run. */
export interface WiringPlan extends Patched {
  readonly nameserver: string;
  /** False where a person typed its address. */
  readonly knownAsOurs: boolean;
  readonly host: ResolvConf;
  readonly hostsEntries: readonly HostsEntry[];
  /** The names of etcd that only DNS answers. */
  readonly etcdNames: readonly string[];
  readonly cluster: ClusterFacts;
}

export function readManifest(path: string): Promise<Manifest> {
  const noStaticPod = (why: string): Refusal =>
    new Refusal('no_static_pod', `${why}. If kube-apiserver is not a static pod, ${OTHER_WAYS}`);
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

export async function planWiring(
  { text, original }: Manifest,
  request: ChangeRequest,
  note: Note,
): Promise<WiringPlan> {
  const overwritten = whyEditWillNotLast(request.manifest, original);
  if (overwritten) note(`warning: an edit of this file will not last: it is ${overwritten}.`);
  const host = await readResolvConf(request.resolvConf, original.spec?.hostNetwork === true);
  const cluster = await readClusterFacts(request, original, note);
  const nameserver = request.nameserver ?? chooseNameserver(original, cluster, request.namespace);
  const obsolete = [...request.dropNameserver, ...(await obsoleteNameservers(original, cluster))];
  const patched = await usingFile('--manifest', request.manifest, () =>
    patchManifest(text, { ...request, nameserver, obsolete, host }),
  );
  for (const line of notesFor(patched, host, request.dropNameserver)) note(line);
  const hostsEntries = readHostsOfPod(original, request.hostsFile);
  const etcdNames = etcdNamesInDns(original, hostsEntries);
  const knownAsOurs = request.nameserver === undefined || request.agentClient !== undefined;
  return { ...patched, nameserver, knownAsOurs, host, hostsEntries, etcdNames, cluster };
}
