// What several checks conclude from the evidence.
import type { V1Pod } from '@kubernetes/client-node';
import { validAddresses } from '../../../lib/addresses.ts';
import { nameserversOf } from '../../../topology/dns-servers.ts';
import { findYurt, isSwitchedOff } from '../../../topology/openyurt.ts';
import { type Evidence, orElse } from '../evidence/evidence.ts';
import type { Finding, Probe } from './check.ts';

export function whyTunnelIsOff({ settings, state }: Evidence): string | undefined {
  if (settings.profile !== 'raven' || state().snapshot.config?.l7Proxy) return undefined;
  return `No node is tunnelled: enable-l7-proxy is not true in ConfigMap ${settings.namespace}/${settings.tunnelConfig}.`;
}

export function whySkipApiServers(evidence: Evidence): string | undefined {
  // With no tunnel, it may reach the kubelets as it likes.
  if (evidence.apiServers().length > 0) return whyTunnelIsOff(evidence);
  return 'kube-apiserver has no pod in kube-system: the control plane is managed, or runs outside the cluster.';
}

export function ofEachApiServer(probe: (pod: V1Pod, evidence: Evidence) => Finding | undefined): Probe {
  return (evidence) => evidence.apiServers().map((pod) => probe(pod, evidence));
}

export function titleOfApiServer({ spec, metadata }: V1Pod): string {
  return spec?.nodeName ? `kube-apiserver on ${spec.nodeName}` : `Pod ${metadata?.name}`;
}

/** The nameservers that kube-apiserver may use, the best first. */
export function ourNameservers({ dnsServers, services, options }: Evidence): string[] {
  const named = options.dnsServer.filter(({ port }) => port === 53).map(({ host }) => host);
  return [...nameserversOf(dnsServers(), services()), ...validAddresses(named)];
}

/** The hosts on which the tunnel server's iptables rules catch what is sent to edge nodes' own addresses. */
export function iptablesHosts({ settings, workloads, tunnelEndpoints }: Evidence): string[] {
  const server = settings.profile === 'raven' ? undefined : findYurt('server', orElse(workloads, []));
  if (!server || isSwitchedOff(server.container, 'enable-iptables')) return [];
  return orElse(tunnelEndpoints, []).flatMap(({ ready, node }) => (ready && node ? [node] : []));
}
