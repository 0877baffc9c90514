// What both checks of kube-apiserver's pods need.
import type { V1Pod } from '@kubernetes/client-node';
import { isSwitchedOff } from '../../../inspect/openyurt/openyurt.ts';
import { type Evidence, orElse } from '../../evidence/evidence.ts';
import { tunnelServerOf, whyProxyIsOff } from '../../evidence/tunnel.ts';
import { about, type Found, type Probe } from '../check.ts';

export function skipReason(evidence: Evidence): string | undefined {
  // With no tunnel, it may reach the kubelets as it likes.
  if (evidence.apiServers().length > 0) return whyProxyIsOff(evidence);
  return 'kube-apiserver has no pod in kube-system: the control plane is managed, or runs outside the cluster.';
}

export function ofEachPod(probe: (pod: V1Pod, evidence: Evidence) => Found): Probe {
  return (evidence) => evidence.apiServers().map((pod) => about(`pod/${pod.metadata?.name}`, probe(pod, evidence)));
}

export function titleOfPod({ spec, metadata }: V1Pod): string {
  return spec?.nodeName ? `kube-apiserver on ${spec.nodeName}` : `Pod ${metadata?.name}`;
}

/** Whether the tunnel server's iptables rules catch what this pod sends to an edge node's own address. */
export function hasIptablesMode({ spec }: V1Pod, evidence: Evidence): boolean {
  const server = tunnelServerOf(evidence);
  if (!server || isSwitchedOff(server.container, 'enable-iptables')) return false;
  return orElse(evidence.tunnelEndpoints, []).some(({ node }) => node !== undefined && node === spec?.nodeName);
}
