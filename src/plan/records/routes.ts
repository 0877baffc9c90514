// Which names a node may have, and where each of them leads.
import { firstLabel } from '../../lib/names.ts';
import type { PlanSettings } from '../settings.ts';
import type { NodeFacts, Snapshot } from '../snapshot.ts';
import { parseHosts } from './hosts.ts';
import type { ProtectedNames } from './protected-names.ts';
import { findTunnel, MAX_TUNNEL_ADDRESSES, type Tunnel } from './tunnel.ts';

/** In each function, `name` is the node's name or its Hostname. */
export interface Routes {
  readonly tunnel: Tunnel;
  readonly protectionOf: ProtectedNames;
  /** Why the name is protected from this node, or undefined where the node may have it. */
  whyProtected(name: string, node: NodeFacts): string | undefined;
  isTunnelled(name: string, node: NodeFacts): boolean;
  /** Where the name should lead. It leaves out kept records, and so is empty while the tunnel has no address. */
  routeOf(name: string, node: NodeFacts): readonly string[];
  /** Where the name has led until now. */
  previous(name: string): readonly string[];
  /** Empty where the name cannot be published yet. */
  addressesOf(name: string, node: NodeFacts): readonly string[];
}

export function findRoutes(snapshot: Snapshot, protectionOf: ProtectedNames, settings: PlanSettings): Routes {
  const tunnel = findTunnel(snapshot, settings);
  let { kept } = snapshot;
  const previous = (name: string): readonly string[] => {
    kept ??= parseHosts(snapshot.output?.text ?? '');
    return kept.get(name) ?? [];
  };

  /** The tunnel leads to kubelets alone, and etcd may be behind a protected name. */
  const isTunnelled = (name: string, node: NodeFacts): boolean =>
    tunnel.carries(node) && !(node.controlPlane && protectionOf(name));

  return {
    tunnel,
    protectionOf,
    isTunnelled,
    previous,
    routeOf: (name, node) => (isTunnelled(name, node) ? tunnel.addresses : node.addresses),
    whyProtected(name, node): string | undefined {
      const protection = protectionOf(name);
      const own = protection?.mayBeControlPlane && node.controlPlane && firstLabel(name) === firstLabel(node.name);
      return own ? undefined : protection?.why;
    },
    addressesOf(name, node): readonly string[] {
      if (!isTunnelled(name, node)) return node.addresses;
      if (tunnel.addresses.length > 0) return tunnel.addresses;
      const found = previous(name);
      const addresses = found.length > MAX_TUNNEL_ADDRESSES ? found.slice(0, MAX_TUNNEL_ADDRESSES) : found;
      // A node that was just relabelled is published with its own address, which may be another machine's in the cloud.
      return addresses.some((address) => node.addresses.includes(address)) ? [] : addresses;
    },
  };
}
