// Finds kube-apiserver in its pod, and the flags that decide how it calls a kubelet.
import { posix } from 'node:path';
import type { V1Container, V1Pod } from '@kubernetes/client-node';
import { validAddresses } from '../../lib/addresses.ts';
import { PRODUCT } from '../../lib/product.ts';
import { type CommandLine, flagUses, shellWords, wordsOf } from '../pods/command-line.ts';

/** Where kubeadm writes the static pod. */
export const KUBEADM_MANIFEST = '/etc/kubernetes/manifests/kube-apiserver.yaml';

/** The usual folder for kubeadm's --patches. */
export const KUBEADM_PATCHES = '/etc/kubernetes/patches';
export const KUBEADM_KUBECONFIG = '/etc/kubernetes/admin.conf';

/** On a pod that `setup apiserver` has patched. */
export const UNDO_ANNOTATION = `${PRODUCT}/undo`;

export const ADDRESS_TYPES_FLAG = 'kubelet-preferred-address-types';
export const KUBELET_CA_FLAG = 'kubelet-certificate-authority';

/** What kube-apiserver prefers where the flag is not given. */
const DEFAULT_ADDRESS_TYPES = ['Hostname', 'InternalDNS', 'InternalIP', 'ExternalDNS', 'ExternalIP'];
const PROGRAM = 'kube-apiserver';

/** Distributions differ in the pod's labels, the container's name and how it is started, so each of them is tried. */
export function apiServerContainer(pod: V1Pod): V1Container | undefined {
  const containers = pod.spec?.containers ?? [];
  return containers.find(({ name }) => name === PROGRAM) ?? containers.find(runsApiServer);
}

/** Directly, behind a wrapper such as go-runner or hyperkube, from a shell script, or as the image's entrypoint. */
function runsApiServer(container: V1Container): boolean {
  const programs = shellWords(container).flatMap((word) => (word.startsWith('-') ? [] : [posix.basename(word)]));
  const entrypoint = container.command?.length ? '' : posix.basename(container.image ?? '');
  return (
    programs.some((name, index) => name === PROGRAM || (name === 'apiserver' && programs[index - 1] === 'hyperkube')) ||
    /^kube-apiserver(-(amd64|arm64))?([:@]|$)/.test(entrypoint)
  );
}

/** kubeadm has annotated the pod since 1.18. Its labels tell nothing, since RKE2 has the same. */
export function isKubeadms({ metadata }: V1Pod): boolean {
  return Object.keys(metadata?.annotations ?? {}).some((key) => key.startsWith('kubeadm.kubernetes.io/'));
}

export function nameserversOf({ spec }: V1Pod): string[] {
  return validAddresses(spec?.dnsConfig?.nameservers ?? []);
}

/** Whether the flags are inside a shell script, where they cannot be read. */
export function isScripted(container: CommandLine): boolean {
  return wordsOf(container).some(({ text }) => !text.startsWith('--') && /kube-apiserver\s/.test(text.trim()));
}

/** The address types in force, in order. Each use of a list flag adds to the earlier ones. */
export function preferredAddressTypes(container: CommandLine): string[] {
  const uses = flagUses(container, ADDRESS_TYPES_FLAG);
  return uses.length === 0 ? [...DEFAULT_ADDRESS_TYPES] : uses.flatMap(({ value }) => (value ? value.split(',') : []));
}
