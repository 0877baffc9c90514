// kube-apiserver resolves a node's Hostname address, not its name. A kubelet can write anything there.
import { canonicalAddress, sameAddresses } from '../../lib/addresses.ts';
import { groupBy } from '../../lib/collections.ts';
import { firstLabel, isHostName } from '../../lib/names.ts';
import { quote } from '../../lib/text.ts';
import type { Problem } from '../problems.ts';
import type { PlanSettings } from '../settings.ts';
import { type NodeFacts, TRUST_LABEL } from '../snapshot.ts';
import type { Records } from './hosts.ts';
import type { Routes } from './routes.ts';

const NOT_TRUSTED = 'Hostname not trusted';

export interface Hostnames {
  /** Each Hostname that may be published, with the nodes that it leads to. */
  readonly granted: ReadonlyMap<string, readonly NodeFacts[]>;
  /** Why each of the others is not, by the name of its node. */
  readonly refused: ReadonlyMap<string, string>;
}

/** `aliases` win over any node, so a claim to one of them is neither granted nor refused. */
export function checkHostnames(
  nodes: readonly NodeFacts[],
  aliases: Records,
  routes: Routes,
  settings: PlanSettings,
): Hostnames {
  const granted = new Map<string, readonly NodeFacts[]>();
  const refused = new Map<string, string>();
  const keep = (claimants: NodeFacts[], faultOf: (node: NodeFacts) => string | undefined): NodeFacts[] =>
    claimants.filter((node) => {
      const fault = faultOf(node);
      if (fault !== undefined) refused.set(node.name, fault);
      return fault === undefined;
    });
  const isAllowed = (node: NodeFacts): boolean => node.trusted || settings.hostnameAliases === 'all';

  const claims = groupBy(nodes, (node) => (node.nameIsValid ? node.hostname : undefined));
  const namesakes = groupBy(claims.size > 0 ? nodes : [], (node) =>
    claims.has(node.name) && !routes.whyProtected(node.name, node) ? node.name : undefined,
  );
  for (const [hostname, claimants] of claims) {
    if (aliases.has(hostname)) continue;
    // Each claim is judged alone first, so that a refused one takes nothing from another node.
    const valid = keep(
      claimants,
      (node) =>
        faultOfName(hostname, settings) ??
        routes.whyProtected(hostname, node) ??
        faultOfClaim(hostname, node, namesakes.get(hostname)?.[0], routes, settings),
    );
    const allowed = valid.filter(isAllowed);
    const route = agreedRoute(hostname, allowed, routes);
    const owners = keep(valid, (node) => {
      const agrees = route !== undefined && sameAddresses(route, routes.routeOf(hostname, node));
      // This comes first, or we would advise a label that takes the name from its owner.
      if (allowed.length > 0 && !agrees) return 'another node has that Hostname too';
      return isAllowed(node) ? undefined : NOT_TRUSTED;
    });
    if (owners.length > 0) granted.set(hostname, owners);
  }
  return { granted, refused };
}

export function refusedHostname({ name, hostname = '' }: NodeFacts, why: string): Problem {
  const trust = `If you know this node, and it should have that name, run: kubectl label node ${name} ${TRUST_LABEL}=true --overwrite`;
  return {
    reason: 'hostname_refused',
    subject: name,
    cause: `The Hostname ${quote(hostname)} of node ${name} is not published: ${why === NOT_TRUSTED ? 'the node is not trusted to choose one' : why}.`,
    fix: why === NOT_TRUSTED ? trust : hostnameFix(name),
  };
}

function faultOfName(hostname: string, { hostnameAliases, clusterDomain }: PlanSettings): string | undefined {
  if (hostnameAliases === 'none') return '--hostname-aliases is none';
  if (canonicalAddress(hostname) !== undefined) return 'it is an IP address, which needs no DNS';
  if (!isHostName(hostname)) return 'it is not a valid host name';
  if (`.${hostname}`.endsWith(`.${clusterDomain}`)) return `it is under the cluster domain ${clusterDomain}`;
  return undefined;
}

/** `namesake` is the Node that has this Hostname as its name. */
function faultOfClaim(
  hostname: string,
  node: NodeFacts,
  namesake: NodeFacts | undefined,
  routes: Routes,
  { hostnameAliases }: PlanSettings,
): string | undefined {
  if (namesake && !cameFirst(node, namesake, routes)) return "it is another node's name";
  const related = !hostname.includes('.') || firstLabel(hostname) === firstLabel(node.name);
  if (related || hostnameAliases === 'all') return undefined;
  return "its first label is not the node's";
}

/** Age counts only for a trusted node. Otherwise an old kubelet could take the name of any newer Node. */
function cameFirst(node: NodeFacts, namesake: NodeFacts, routes: Routes): boolean {
  if (!node.trusted || namesake.controlPlane) return false;
  if (node.createdAt !== namesake.createdAt) return node.createdAt < namesake.createdAt;
  // Those times count in seconds. Within one, the name stays where it leads already.
  const { name } = namesake;
  const leadsTo = (one: NodeFacts): boolean => sameAddresses(routes.previous(name), routes.addressesOf(name, one));
  return routes.previous(name).length > 0 && leadsTo(node) && !leadsTo(namesake);
}

/** Where the Hostname leads, if the most trusted of its nodes agree on that. */
function agreedRoute(hostname: string, nodes: NodeFacts[], routes: Routes): readonly string[] | undefined {
  const byTrust = [nodes.filter((node) => node.controlPlane), nodes.filter((node) => node.trusted), nodes];
  const deciding = byTrust.find((group) => group.length > 0) ?? [];
  const [first, ...others] = deciding.map((node) => routes.routeOf(hostname, node));
  return first && others.every((other) => sameAddresses(first, other)) ? first : undefined;
}

/** How to make a node report its name as its Hostname. */
export function hostnameFix(name: string): string {
  return isHostName(name)
    ? `Start its kubelet with --hostname-override=${name}. If a cloud provider sets its addresses, correct the Hostname there.`
    : 'Join the node again under a name that is not an IP address or a number, with at most 63 characters between dots.';
}
