// OpenYurt's own programs, as far as their pods tell.
import type { V1Container } from '@kubernetes/client-node';
import { flagUses } from '../../../topology/command-line.ts';
import { findPrograms, type Program } from '../../../topology/programs.ts';
import { type Evidence, orElse } from '../evidence.ts';

export const KUBELET_PORT = 10250;

export function tunnelServer({ workloads }: Evidence): Program | undefined {
  return findPrograms(workloads(), /^yurt-?tunnel-server$/)[0];
}

export function tunnelAgent({ workloads }: Evidence): Program | undefined {
  return findPrograms(workloads(), /^yurt-?tunnel-agent$/)[0];
}

export function yurtManager({ workloads }: Evidence): Program | undefined {
  return findPrograms(workloads(), /^yurt-manager$/)[0];
}

export function whyTunnelIsOff({ settings, state }: Evidence): string | undefined {
  if (settings.profile !== 'raven' || state().snapshot.config?.l7Proxy) return undefined;
  return `No node is tunnelled: enable-l7-proxy is not true in ConfigMap ${settings.namespace}/${settings.tunnelConfig}.`;
}

/** Whether a field manager is OpenYurt's. A Go program's is the name of its binary. */
export function isBuiltIn(manager: string): boolean {
  return /^(yurt|raven)/.test(manager);
}

/** For a switch that is on by default. Go takes a switch's value only after an equals sign. */
export function isSwitchedOff(container: V1Container, flag: string): boolean {
  const last = flagUses(container, flag).at(-1);
  return last?.words.length === 1 && /^(false|f|0)$/i.test(last.value);
}

/** Whether the tunnel server's iptables rules catch what is sent to edge nodes' own addresses from this host. */
export function iptablesCovers(evidence: Evidence, host: string | undefined): boolean {
  return host !== undefined && iptablesHosts(evidence).includes(host);
}

export function iptablesHosts(evidence: Evidence): string[] {
  const server = evidence.settings.profile === 'raven' ? undefined : orElse(() => tunnelServer(evidence), undefined);
  if (!server || isSwitchedOff(server.container, 'enable-iptables')) return [];
  return orElse(evidence.tunnelEndpoints, []).flatMap(({ ready, node }) => (ready && node ? [node] : []));
}
