// kube-apiserver resolves a node's Hostname address, not its name. A kubelet can write anything there.

import { canonicalAddress, sameAddresses } from '../lib/addresses.ts';
import { firstLabel, isHostName } from '../lib/names.ts';
import { quote } from '../lib/text.ts';
import type { Problem } from './problems.ts';
import type { PlanSettings } from './settings.ts';
import type { NodeFacts } from './snapshot.ts';
import type { Tunnel } from './tunnel.ts';

export interface Hostnames {
  /** Each Hostname that may be published, with the nodes that it leads to. */
  readonly granted: ReadonlyMap<string, readonly NodeFacts[]>;
  readonly problems: readonly Problem[];
}

export function checkHostnames(nodes: readonly NodeFacts[], tunnel: Tunnel, settings: PlanSettings): Hostnames {
  const granted = new Map<string, NodeFacts[]>();
  const problems: Problem[] = [];
  const claims = settings.hostnameAliases === 'none' ? new Map<string, NodeFacts[]>() : groupByHostname(nodes);
  if (claims.size === 0) return { granted, problems };

  const nodeNames = new Set(nodes.map((node) => node.name));
  for (const [hostname, claimants] of claims) {
    const shared = refusalOfName(hostname, nodeNames, settings) ?? refusalOfSharing(claimants, tunnel);
    const accepted: NodeFacts[] = [];
    for (const node of claimants) {
      const refusal = shared ?? refusalOfClaim(hostname, node, settings);
      if (refusal === undefined) accepted.push(node);
      else problems.push(refused(node, hostname, refusal));
    }
    if (accepted.length > 0) granted.set(hostname, accepted);
  }
  return { granted, problems };
}

function groupByHostname(nodes: readonly NodeFacts[]): Map<string, NodeFacts[]> {
  const claims = new Map<string, NodeFacts[]>();
  for (const node of nodes) {
    if (node.hostname === undefined) continue;
    const claimants = claims.get(node.hostname);
    if (claimants) claimants.push(node);
    else claims.set(node.hostname, [node]);
  }
  return claims;
}

function refusalOfName(hostname: string, nodeNames: Set<string>, { clusterDomain }: PlanSettings): string | undefined {
  if (canonicalAddress(hostname) !== undefined) return 'it is an IP address, which kube-apiserver dials directly';
  if (!isHostName(hostname)) return 'it is not a valid host name';
  if (hostname === 'localhost') return 'it is localhost';
  if (`.${hostname}`.endsWith(`.${clusterDomain}`)) return `it is under the cluster domain ${clusterDomain}`;
  if (nodeNames.has(hostname)) return "it is another node's name";
  return undefined;
}

function refusalOfSharing([first, ...others]: readonly NodeFacts[], tunnel: Tunnel): string | undefined {
  // Judged by the route and not by the records, so that the result stands while the tunnel has no address.
  const route = (node: NodeFacts): readonly string[] => (tunnel.carries(node) ? tunnel.addresses : node.addresses);
  if (!first || others.every((other) => sameAddresses(route(first), route(other)))) return undefined;
  return 'a node with other addresses reports it too';
}

function refusalOfClaim(hostname: string, node: NodeFacts, settings: PlanSettings): string | undefined {
  const safe = !hostname.includes('.') || firstLabel(hostname) === firstLabel(node.name);
  if (safe || settings.hostnameAliases === 'all') return undefined;
  return "its first label is not the node's, which only --hostname-aliases=all allows";
}

function refused(node: NodeFacts, hostname: string, refusal: string): Problem {
  return {
    reason: 'hostname_refused',
    subject: node.name,
    cause: `The Hostname ${quote(hostname)} of node ${node.name} is not published: ${refusal}.`,
    fix: `Start its kubelet with --hostname-override=${node.name}.`,
  };
}
