import { quote } from '../lib/text.ts';
import { checkHostnames } from './hostnames.ts';
import { formatHosts, parseHosts, type Records } from './hosts.ts';
import type { Problem } from './problems.ts';
import type { PlanSettings } from './settings.ts';
import type { NodeFacts, Snapshot } from './snapshot.ts';
import { findTunnel, type Tunnel } from './tunnel.ts';

export const RECORD_KINDS = ['edge', 'cloud', 'hostname', 'host_alias'] as const;
export type RecordKind = (typeof RECORD_KINDS)[number];

export interface LeftOut {
  readonly node: string;
  readonly reason: 'no_tunnel_address' | 'no_node_address' | 'node_name_refused';
}

export interface RecordsPlan {
  readonly records: Records;
  /** The records as a hosts file. */
  readonly text: string;
  /** How many lines there are of each kind. */
  readonly counts: Readonly<Record<RecordKind, number>>;
  readonly leftOut: readonly LeftOut[];
  readonly problems: readonly Problem[];
}

/** What `name`, which belongs to `node`, resolves to. Empty where it cannot be published yet. */
type Resolver = (name: string, node: NodeFacts) => readonly string[];

export function planRecords(snapshot: Snapshot, settings: PlanSettings): RecordsPlan {
  const tunnel = findTunnel(snapshot, settings);
  const resolve = resolver(tunnel, snapshot);
  const records = new Map<string, readonly string[]>();
  const counts = { edge: 0, cloud: 0, hostname: 0, host_alias: 0 };
  const publish = (name: string, addresses: readonly string[], kind: RecordKind): void => {
    if (addresses.length === 0 || records.has(name)) return;
    records.set(name, addresses);
    counts[kind] += addresses.length;
  };

  // First, because the first to publish a name keeps it.
  for (const [name, addresses] of fixedRecords(settings)) publish(name, addresses, 'host_alias');

  const leftOut: LeftOut[] = [];
  for (const node of snapshot.nodes) {
    if (node.nameIsValid) publish(node.name, resolve(node.name, node), tunnel.carries(node) ? 'edge' : 'cloud');
    if (!records.has(node.name)) leftOut.push({ node: node.name, reason: whyLeftOut(node, tunnel) });
  }

  const namedNodes = snapshot.nodes.filter((node) => node.nameIsValid);
  const hostnames = checkHostnames(namedNodes, tunnel, settings);
  for (const [hostname, nodes] of hostnames.granted) {
    publish(hostname, [...new Set(nodes.flatMap((node) => resolve(hostname, node)))], 'hostname');
  }

  leftOut.sort((a, b) => (a.node < b.node ? -1 : 1));
  const problems = [
    ...tunnel.problems,
    ...leftOut.flatMap((entry) => problemOf(entry, settings) ?? []),
    ...hostnames.problems.toSorted((a, b) => (a.subject < b.subject ? -1 : 1)),
  ];
  return { records, text: formatHosts(records), counts, leftOut, problems };
}

function resolver(tunnel: Tunnel, { output, remembered }: Snapshot): Resolver {
  if (tunnel.addresses.length > 0) return (_, node) => (tunnel.carries(node) ? tunnel.addresses : node.addresses);

  const published = parseHosts(output?.text ?? '');
  return (name, node) => {
    if (!tunnel.carries(node)) return node.addresses;
    const kept = remembered?.get(name) ?? published.get(name) ?? [];
    // A node that was just relabelled is published with its own address, which may be another machine's in the cloud.
    return kept.some((address) => node.addresses.includes(address)) ? [] : kept;
  };
}

function fixedRecords({ hostAlias }: PlanSettings): Records {
  return parseHosts(hostAlias.map(({ address, names }) => `${address} ${names.join(' ')}`).join('\n'));
}

function whyLeftOut(node: NodeFacts, tunnel: Tunnel): LeftOut['reason'] {
  if (!node.nameIsValid) return 'node_name_refused';
  return tunnel.carries(node) ? 'no_tunnel_address' : 'no_node_address';
}

function problemOf({ node, reason }: LeftOut, settings: PlanSettings): Problem | undefined {
  switch (reason) {
    case 'no_tunnel_address':
      return undefined; // The tunnel's one problem covers all the nodes that wait for it.
    case 'node_name_refused':
      return {
        reason,
        subject: node,
        cause: `${quote(node)} has no record: it is not a valid Node name.`,
        fix: 'Correct the name in the file.',
      };
    case 'no_node_address':
      return {
        reason,
        subject: node,
        cause: `Node ${node} has no record: it reports no valid ${settings.nodeAddressTypes.join(' or ')}.`,
        fix: "Set its kubelet's --node-ip, or label it as an edge node.",
      };
  }
}
