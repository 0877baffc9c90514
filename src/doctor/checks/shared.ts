// What several checks conclude from the evidence.
import type { V1Pod } from '@kubernetes/client-node';
import { isSwitchedOff } from '../../inspect/openyurt/openyurt.ts';
import { findTunnelServer, type TunnelServer } from '../../inspect/openyurt/tunnel-server.ts';
import { type Evidence, orElse } from '../evidence/evidence.ts';
import { about, type Finding, type Probe } from './check.ts';
import { whyProxyIsOff } from './raven.ts';

export function whyTunnelIsOff(evidence: Evidence): string | undefined {
  const why = whyProxyIsOff(evidence);
  return why && `No node is tunnelled: ${why}.`;
}

export function serviceSubject({ settings }: Evidence): string {
  return `service/${settings.tunnelService}`;
}

export function tunnelServerOf({ settings, workloads }: Evidence): TunnelServer | undefined {
  return settings.profile === 'raven' ? undefined : findTunnelServer(orElse(workloads, []));
}

export function whySkipApiServers(evidence: Evidence): string | undefined {
  // With no tunnel, it may reach the kubelets as it likes.
  if (evidence.apiServers().length > 0) return whyTunnelIsOff(evidence);
  return 'kube-apiserver has no pod in kube-system: the control plane is managed, or runs outside the cluster.';
}

export function ofEachApiServer(probe: (pod: V1Pod, evidence: Evidence) => Finding | undefined): Probe {
  return (evidence) => evidence.apiServers().map((pod) => about(`pod/${pod.metadata?.name}`, probe(pod, evidence)));
}

export function titleOfApiServer({ spec, metadata }: V1Pod): string {
  return spec?.nodeName ? `kube-apiserver on ${spec.nodeName}` : `Pod ${metadata?.name}`;
}

/** The hosts on which the tunnel server's iptables rules catch what is sent to edge nodes' own addresses. */
export function iptablesHosts(evidence: Evidence): string[] {
  const server = tunnelServerOf(evidence);
  if (!server || isSwitchedOff(server.container, 'enable-iptables')) return [];
  return orElse(evidence.tunnelEndpoints, []).flatMap(({ ready, node }) => (ready && node ? [node] : []));
}
