// kube-apiserver resolves a node's Hostname address, not its name. A kubelet can write anything there.

import { canonicalAddress, sameAddresses } from '../../lib/addresses.ts';
import { groupBy } from '../../lib/collections.ts';
import { firstLabel, isHostName } from '../../lib/names.ts';
import { quote } from '../../lib/text.ts';
import type { Problem } from '../problems.ts';
import type { PlanSettings } from '../settings.ts';
import type { NodeFacts } from '../snapshot.ts';
import type { Routes } from './routes.ts';

export interface Hostnames {
  /** Each Hostname that may be published, with the nodes that it leads to. */
  readonly granted: ReadonlyMap<string, readonly NodeFacts[]>;
  readonly problems: readonly Problem[];
}

export function checkHostnames(nodes: readonly NodeFacts[], routes: Routes, settings: PlanSettings): Hostnames {
  const granted = new Map<string, readonly NodeFacts[]>();
  const problems: Problem[] = [];
  if (settings.hostnameAliases === 'none') return { granted, problems };

  const claims = groupBy(nodes, (node) => node.hostname);
  const nodeNames = new Set(
    nodes.filter((node) => claims.has(node.name) && !routes.whyProtected(node.name, node)).map((node) => node.name),
  );
  for (const [hostname, claimants] of claims) {
    const keep = (candidates: NodeFacts[], refusalOf: (node: NodeFacts) => string | undefined): NodeFacts[] =>
      candidates.filter((node) => {
        const refusal = refusalOf(node);
        if (refusal !== undefined) problems.push(refused(node, hostname, refusal));
        return refusal === undefined;
      });
    // Each claim is judged alone first, so that a refused one takes nothing from another node.
    const ofName = refusalOfName(hostname, nodeNames, settings);
    const valid = keep(
      claimants,
      (node) => ofName ?? routes.whyProtected(hostname, node) ?? refusalOfClaim(hostname, node, settings),
    );
    const route = agreedRoute(hostname, valid, routes);
    const accepted = keep(valid, (node) =>
      route && sameAddresses(route, routeOf(hostname, node, routes))
        ? undefined
        : 'a node with other addresses reports it too',
    );
    if (accepted.length > 0) granted.set(hostname, accepted);
  }
  return { granted, problems };
}

function refusalOfName(hostname: string, nodeNames: Set<string>, { clusterDomain }: PlanSettings): string | undefined {
  if (canonicalAddress(hostname) !== undefined) return 'it is an IP address, which kube-apiserver dials directly';
  if (!isHostName(hostname)) return 'it is not a valid host name';
  if (`.${hostname}`.endsWith(`.${clusterDomain}`)) return `it is under the cluster domain ${clusterDomain}`;
  if (nodeNames.has(hostname)) return "it is another node's name";
  return undefined;
}

function refusalOfClaim(hostname: string, node: NodeFacts, settings: PlanSettings): string | undefined {
  const safe = !hostname.includes('.') || firstLabel(hostname) === firstLabel(node.name);
  if (safe || settings.hostnameAliases === 'all') return undefined;
  return "its first label is not the node's, which only --hostname-aliases=all allows";
}

/** Where the Hostname leads, if the nodes with the best right to it agree on that. */
function agreedRoute(hostname: string, claimants: NodeFacts[], routes: Routes): readonly string[] | undefined {
  const related = claimants.filter((node) => firstLabel(node.name) === firstLabel(hostname));
  const byRight = [claimants.filter((node) => node.controlPlane), related.filter((node) => !node.edge), related];
  const owners = byRight.find((nodes) => nodes.length > 0) ?? claimants;
  const [first, ...others] = owners.map((node) => routeOf(hostname, node, routes));
  return first && others.every((other) => sameAddresses(first, other)) ? first : undefined;
}

/** Not the kept records, so that the result stands while the tunnel has no address. */
function routeOf(hostname: string, node: NodeFacts, routes: Routes): readonly string[] {
  return routes.isTunnelled(hostname, node) ? routes.tunnel.addresses : node.addresses;
}

function refused(node: NodeFacts, hostname: string, refusal: string): Problem {
  return {
    reason: 'hostname_refused',
    subject: node.name,
    cause: `The Hostname ${quote(hostname)} of node ${node.name} is not published: ${refusal}.`,
    fix: `Start its kubelet with --hostname-override=${node.name}.`,
  };
}
