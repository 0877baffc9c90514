// The nodes that get no record, and those whose record is probably wrong.
import { groupBy } from '../../lib/collections.ts';
import { capped, quote } from '../../lib/text.ts';
import type { Problem } from '../problems.ts';
import { PROFILES } from '../profiles.ts';
import type { PlanSettings } from '../settings.ts';
import type { NodeFacts } from '../snapshot.ts';
import { hostnameFix } from './hostnames.ts';
import type { Routes } from './routes.ts';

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
    return because('name_protected', `Node ${name} has no record, because its name is protected: ${why}.`, JOIN_AGAIN);
  }
  if (taken) {
    const cause = `Node ${name} has no record, because its name is the Hostname of an older node.`;
    return because('name_taken', cause, JOIN_AGAIN);
  }
  if (routes.isTunnelled(name, node)) return { reason: 'no_tunnel_address' };
  const cause = `Node ${name} has no record: it reports no valid ${settings.nodeAddressTypes.join(' or ')}.`;
  return because('no_node_address', cause, "Set its kubelet's --node-ip, or label it as an edge node.");
}

export function bypassedTunnel({ name, calledByIp }: NodeFacts): Problem {
  const fault = calledByIp === 'no Hostname' ? 'reports no Hostname' : 'has an IP address as its Hostname';
  const cause = `Node ${name} ${fault}, so kube-apiserver calls it at its own address, and not through the tunnel.`;
  return { reason: 'tunnel_bypassed', subject: name, cause, fix: hostnameFix(name) };
}

/** One problem for each address that several nodes resolve to. At most one of them can be reached there. */
export function sharedAddresses(direct: readonly NodeFacts[], settings: PlanSettings): Problem[] {
  const tunnelFix =
    PROFILES[settings.profile].tunnelsBy === 'selector'
      ? `label them to match ${settings.edgeSelector.text}`
      : `set enable-l7-proxy to "true" in ConfigMap ${settings.namespace}/${settings.tunnelConfig}`;
  const fix = `If they are edge nodes, ${tunnelFix}. If not, give each kubelet a --node-ip of its own.`;
  const uses = direct.flatMap(({ name, addresses }) => addresses.map((address) => ({ name, address })));
  return [...groupBy(uses, ({ address }) => address)].flatMap(([address, users]) => {
    if (users.length < 2) return [];
    const names = capped(users.map(({ name }) => name).sort(), MAX_NODES_NAMED).join(', ');
    const cause = `The nodes ${names} all resolve to ${address}, so a call to one may reach another.`;
    return [{ reason: 'shared_node_address', subject: address, cause, fix }];
  });
}
