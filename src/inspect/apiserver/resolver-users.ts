// Which kube-apiservers would be left asking a server that is gone, if our resolvers were removed.
import type { V1Pod } from '@kubernetes/client-node';
import { volumeFile } from '../pods/mounts.ts';
import { apiServerContainer, nameserversOf, preferredAddressTypes } from './apiserver.ts';

/** Says how this pod depends on one of the resolvers. Undefined if it does not, or is no kube-apiserver. */
export function dependenceOn(resolvers: readonly string[], pod: V1Pod): string | undefined {
  const container = apiServerContainer(pod);
  if (!container) return undefined;
  const name = pod.metadata?.name;
  // In any place, and under any dnsPolicy: a nameserver further down is asked too.
  const asked = nameserversOf(pod).find((address) => resolvers.includes(address));
  if (asked) return `${name} asks the resolver at ${asked}.`;
  const hasOwnFile = volumeFile(container, '/etc/resolv.conf') !== undefined;
  return hasOwnFile && preferredAddressTypes(container)[0] === 'Hostname'
    ? `${name} finds nodes by name, with a mounted /etc/resolv.conf that may name one of our resolvers.`
    : undefined;
}
