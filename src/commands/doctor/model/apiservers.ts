// What kube-apiserver's mirror pods tell of it.
import type { V1Pod } from '@kubernetes/client-node';
import { validAddresses } from '../../../lib/addresses.ts';
import { nameserversOf } from '../../../topology/dns-servers.ts';
import { type Finding, gravestOfMany, type Probe } from '../check.ts';
import type { Evidence } from '../evidence.ts';
import { whyTunnelIsOff } from './openyurt.ts';

export function whyApiServersAreMoot(evidence: Evidence): string | undefined {
  // With no tunnel, it may reach the kubelets as it likes.
  if (evidence.apiServers().length > 0) return whyTunnelIsOff(evidence);
  return 'kube-apiserver has no pod in kube-system: the control plane is managed, or runs outside the cluster.';
}

export function ofEachApiServer(probe: (pod: V1Pod, evidence: Evidence) => Finding | undefined): Probe {
  return (evidence) =>
    gravestOfMany(
      evidence.apiServers().map((pod) => probe(pod, evidence)),
      'pod',
    );
}

export function titleOfApiServer({ spec, metadata }: V1Pod): string {
  return spec?.nodeName ? `kube-apiserver on ${spec.nodeName}` : `Pod ${metadata?.name}`;
}

/** Who answers a pod's lookups first: the nameserver that it names, the cluster's DNS, or the host's resolver. */
export function resolverOf({ spec }: V1Pod): 'own' | 'cluster' | 'host' {
  const policy = spec?.dnsPolicy ?? 'ClusterFirst';
  if (policy === 'None') return 'own';
  return policy === 'ClusterFirstWithHostNet' || (policy === 'ClusterFirst' && !spec?.hostNetwork) ? 'cluster' : 'host';
}

export function searchDomainsOf(pod: V1Pod, clusterDomain: string): string[] {
  const implied = [`${pod.metadata?.namespace}.svc.${clusterDomain}`, `svc.${clusterDomain}`];
  return [...(resolverOf(pod) === 'cluster' ? implied : []), ...(pod.spec?.dnsConfig?.searches ?? [])];
}

/** The nameservers that kube-apiserver may use, the best first. */
export function ourNameservers({ dnsServers, services, options }: Evidence): string[] {
  const named = options.dnsServer.filter(({ port }) => port === 53).map(({ host }) => host);
  return [...nameserversOf(dnsServers(), services()), ...validAddresses(named)];
}
