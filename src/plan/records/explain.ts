// Answers "why does this node resolve to that?", for `status` and the log.
import { sameAddresses } from '../../lib/addresses.ts';
import type { NodeFacts } from '../snapshot.ts';
import type { LeftOut } from './node-problems.ts';
import type { RecordsPlan } from './records.ts';

export const WHY_LEFT_OUT: Readonly<Record<LeftOut['reason'], string>> = {
  no_tunnel_address: 'it waits for a tunnel address',
  no_node_address: 'it reports no valid address',
  node_name_refused: 'its name is not valid',
  name_protected: 'its name is protected',
  name_taken: "its name is an older node's Hostname",
};

export const SET_BY_ALIAS = '--host-alias sets this name';

/** One name of a node. */
export interface Explanation {
  readonly name: string;
  /** Empty where the name does not lead to this node. */
  readonly addresses: readonly string[];
  readonly tunnelled: boolean;
  /** It speaks of the node as "it". */
  readonly why: string;
}

/** The node's own name, and then its Hostname if that differs. */
export function explainNames(node: NodeFacts, plan: RecordsPlan): Explanation[] {
  const { records, aliases, routes, refusedHostnames } = plan;
  const explain = (name: string, refusal: string | undefined): Explanation => {
    const addresses = records.get(name) ?? [];
    if (aliases.has(name)) return { name, addresses, tunnelled: false, why: SET_BY_ALIAS };
    if (refusal !== undefined) return { name, addresses: [], tunnelled: false, why: refusal };
    const tunnelled = routes.isTunnelled(name, node);
    if (tunnelled !== routes.tunnel.carries(node)) {
      return { name, addresses, tunnelled, why: 'it is a control-plane node, and this name is protected' };
    }
    const kept = tunnelled && !sameAddresses(addresses, routes.tunnel.addresses);
    return {
      name,
      addresses,
      tunnelled,
      why: routes.tunnel.why(node) + (kept ? '; kept until the tunnel has an address' : ''),
    };
  };
  const reason = plan.leftOut.find((entry) => entry.node === node.name)?.reason;
  const own = explain(node.name, reason && WHY_LEFT_OUT[reason]);
  return node.hostname === undefined ? [own] : [own, explain(node.hostname, refusedHostnames.get(node.name))];
}
