// How a pod resolves names.
import type { V1PodSpec } from '@kubernetes/client-node';

/** Who answers its lookups first: the nameserver that it names, the cluster's DNS, or the host's resolver. */
export function resolverOf({
  dnsPolicy = 'ClusterFirst',
  hostNetwork,
}: Partial<V1PodSpec> = {}): 'own' | 'cluster' | 'host' {
  if (dnsPolicy === 'None') return 'own';
  return dnsPolicy === 'ClusterFirstWithHostNet' || (dnsPolicy === 'ClusterFirst' && !hostNetwork) ? 'cluster' : 'host';
}

export function searchDomainsOf(pod: V1PodSpec | undefined, namespace: string, clusterDomain: string): string[] {
  const implied = resolverOf(pod) === 'cluster' ? [`${namespace}.svc.${clusterDomain}`, `svc.${clusterDomain}`] : [];
  return [...implied, ...(pod?.dnsConfig?.searches ?? [])];
}
