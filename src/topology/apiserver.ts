// Finds kube-apiserver in its pod, and the flags that decide how it calls a kubelet.
import type { V1Container, V1Pod } from '@kubernetes/client-node';
import { PRODUCT } from '../lib/product.ts';
import { type CommandLine, flagUses, wordsOf } from './command-line.ts';

/** Where kubeadm writes the static pod. */
export const KUBEADM_MANIFEST = '/etc/kubernetes/manifests/kube-apiserver.yaml';

/** On a pod that `setup apiserver` has patched. */
export const UNDO_ANNOTATION = `${PRODUCT}/undo`;

export const ADDRESS_TYPES_FLAG = 'kubelet-preferred-address-types';
export const KUBELET_CA_FLAG = 'kubelet-certificate-authority';

/** What kube-apiserver prefers where the flag is not given. */
const DEFAULT_ADDRESS_TYPES = ['Hostname', 'InternalDNS', 'InternalIP', 'ExternalDNS', 'ExternalIP'];
const PROGRAM = 'kube-apiserver';

export function apiServerContainer(pod: V1Pod): V1Container | undefined {
  const containers = pod.spec?.containers ?? [];
  const runsIt = (container: V1Container): boolean =>
    wordsOf(container).some(({ text }) => text.split('/').at(-1) === PROGRAM);
  return containers.find(({ name }) => name === PROGRAM) ?? containers.find(runsIt);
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
