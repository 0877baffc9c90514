// The nodes that get no record, and those whose record is probably wrong.
import { addTo } from '../../lib/collections.ts';
import { capped, quote } from '../../lib/text.ts';
import type { Problem } from '../problems.ts';
import { PROFILES } from '../profiles.ts';
import type { PlanSettings } from '../settings.ts';
import { EDGE_LABEL, isUsableNodeAddress, type NodeFacts } from '../snapshot.ts';
import { hostnameFix } from './hostnames.ts';
import type { Routes } from './routes.ts';
import type { Tunnel } from './tunnel.ts';

const MAX_NODES_NAMED = 5;
const JOIN_AGAIN = 'Join the node again under another name. If you do not know this node, find out who joined it.';

export interface LeftOut {
  readonly node: string;
  readonly reason: 'no_tunnel_address' | 'no_node_address' | 'node_name_refused' | 'name_protected' | 'name_taken';
}

export function byNode(a: LeftOut, b: LeftOut): number {
  return a.node < b.node ? -1 : 1;
}

/**
 * Why a node's name has no record. `taken` says that it is another node's Hostname.
 * The tunnel's one problem covers all the nodes that wait for it.
 */
export function whyLeftOut(
  node: NodeFacts,
  taken: boolean,
  routes: Routes,
  settings: PlanSettings,
): { reason: LeftOut['reason']; problem?: Problem } {
  const { name } = node;
  const because = (reason: LeftOut['reason'], cause: string, fix: string): ReturnType<typeof whyLeftOut> => ({
    reason,
    problem: { reason, subject: name, cause, fix },
  });
  if (!node.nameIsValid) {
    const cause = `${quote(name)} has no record: it is not a valid Node name.`;
    return because('node_name_refused', cause, 'Correct the name in the file.');
  }
  const why = routes.whyProtected(name, node);
  if (why !== undefined) {
    const fix = `If the node is that host, give its address in --host-alias. If not: ${JOIN_AGAIN}`;
    return because('name_protected', `Node ${name} has no record, because its name is protected: ${why}.`, fix);
  }
  if (taken) {
    const cause = `Node ${name} has no record, because its name is the Hostname of an older node.`;
    return because('name_taken', cause, JOIN_AGAIN);
  }
  if (routes.isTunnelled(name, node)) return { reason: 'no_tunnel_address' };
  const cause = `Node ${name} has no record: it reports no valid ${settings.nodeAddressTypes.join(' or ')}.`;
  if (node.uninitialized) return because('no_node_address', cause, 'Wait for its cloud provider to initialize it.');
  return because('no_node_address', cause, addressFix(settings));
}

/** Such a record is still published, since it works on the node's own link or machine. */
export function unroutableAddresses(direct: readonly NodeFacts[], settings: PlanSettings): Problem[] {
  return direct
    .filter(({ addresses }) => addresses.length > 0 && !addresses.some(isUsableNodeAddress))
    .map(({ name, addresses }) => ({
      reason: 'unroutable_node_address',
      subject: name,
      cause: `Node ${name} resolves to ${addresses.join(', ')}, which other networks cannot route to. A call to it may reach another machine.`,
      fix: addressFix(settings),
    }));
}

/** OpenYurt, too, takes only the exact value `true` for an edge node. */
export function badEdgeLabels(direct: readonly NodeFacts[], { profile, edgeSelector }: PlanSettings): Problem[] {
  if (PROFILES[profile].tunnelsBy !== 'selector' || edgeSelector.text !== `${EDGE_LABEL}=true`) return [];
  return direct
    .filter(({ edgeWorker }) => edgeWorker === undefined)
    .map(({ name }) => ({
      reason: 'bad_tunnel_config',
      subject: name,
      cause: `Node ${name} is not tunnelled: its label ${EDGE_LABEL} is neither "true" nor "false", in lower case.`,
      fix: `For a cloud node, set the label to false. For an edge node, run: kubectl label node ${name} ${EDGE_LABEL}=true --overwrite`,
    }));
}

function addressFix({ profile }: PlanSettings): string {
  const orLabel = PROFILES[profile].tunnelsBy === 'selector' ? ', or label it as an edge node' : '';
  return `Set its kubelet's --node-ip${orLabel}.`;
}

export function bypassedTunnel(name: string, why: NonNullable<NodeFacts['whyNoLookup']>): Problem {
  const byAddress = 'so kube-apiserver calls it at its own address, and not through the tunnel';
  const cause = {
    'no Hostname': `Node ${name} reports no Hostname, ${byAddress}.`,
    'IP as Hostname': `Node ${name} has an IP address as its Hostname, ${byAddress}.`,
    'no host name': `The name of node ${name} is not a valid host name, so kube-apiserver cannot look it up.`,
  }[why];
  return { reason: 'tunnel_bypassed', subject: name, cause, fix: hostnameFix(name) };
}

/** One problem for each address that several nodes resolve to. At most one of them can be reached there. */
export function sharedAddresses(direct: readonly NodeFacts[], tunnel: Tunnel, settings: PlanSettings): Problem[] {
  const byAddress = new Map<string, NodeFacts[]>();
  for (const node of direct) for (const address of node.addresses) addTo(byAddress, address, node);
  return [...byAddress].flatMap(([address, nodes]) => {
    if (nodes.length < 2) return [];
    const names = capped(nodes.map(({ name }) => name).sort(), MAX_NODES_NAMED).join(', ');
    const cause = `The nodes ${names} all resolve to ${address}, so a call to one may reach another.`;
    const fix = `If they are edge nodes, ${howToTunnel(nodes, tunnel, settings)}. If not, give each kubelet a --node-ip of its own.`;
    return [{ reason: 'shared_node_address', subject: address, cause, fix }];
  });
}

function howToTunnel(nodes: readonly NodeFacts[], { problems }: Tunnel, settings: PlanSettings): string {
  if (PROFILES[settings.profile].tunnelsBy === 'switch') {
    return `set enable-l7-proxy to "true" in ConfigMap ${settings.namespace}/${settings.tunnelConfig}`;
  }
  // One node that matches a mistyped selector would take all the others off the tunnel.
  const mistyped =
    problems.some(({ reason }) => reason === 'edge_selector_unmatched') || nodes.some((node) => node.edgeWorker);
  return mistyped
    ? 'correct --edge-selector so that it matches them'
    : `label them to match ${settings.edgeSelector.text}`;
}
