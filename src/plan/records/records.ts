import { byReasonAndSubject, type Problem } from '../problems.ts';
import { PROFILES } from '../profiles.ts';
import type { PlanSettings } from '../settings.ts';
import type { NeededName, NodeFacts, Snapshot } from '../snapshot.ts';
import { checkHostnames, refusedHostname } from './hostnames.ts';
import { formatHosts, parseHosts, type Records } from './hosts.ts';
import { findNeededNames, neededNamesAnnotation } from './needed-names.ts';
import {
  badEdgeLabels,
  byNode,
  bypassedTunnel,
  type LeftOut,
  sharedAddresses,
  unroutableAddresses,
  whyLeftOut,
} from './node-problems.ts';
import { findProtectedNames } from './protected-names.ts';
import { findRoutes, type Routes } from './routes.ts';

export const RECORD_KINDS = ['edge', 'cloud', 'hostname', 'host_alias'] as const;
export type RecordKind = (typeof RECORD_KINDS)[number];

export interface RecordsPlan {
  readonly records: Records;
  /** The records as a hosts file. */
  readonly text: string;
  /** How many lines there are of each kind. */
  readonly counts: Readonly<Record<RecordKind, number>>;
  readonly leftOut: readonly LeftOut[];
  readonly problems: readonly Problem[];
  /** To be stored beside the records: all of them in a file, and this text in the ConfigMap. */
  readonly needed: readonly NeededName[];
  readonly annotation: string;
  /** What the plan was made from, to explain it and to add to it. */
  readonly nodes: readonly NodeFacts[];
  readonly aliases: Records;
  readonly routes: Routes;
  /** Why each was refused, by the name of its node. */
  readonly refusedHostnames: ReadonlyMap<string, string>;
}

export function planRecords(snapshot: Snapshot, settings: PlanSettings): RecordsPlan {
  const { validatingWebhooks = [], mutatingWebhooks = [] } = snapshot;
  const webhookHosts = [...validatingWebhooks, ...mutatingWebhooks].flatMap(({ hosts }) => hosts);
  const needed = findNeededNames(snapshot, settings);
  const routes = findRoutes(snapshot, findProtectedNames(needed, webhookHosts, settings), settings);
  const records = new Map<string, readonly string[]>();
  const counts = { edge: 0, cloud: 0, hostname: 0, host_alias: 0 };
  const publish = (name: string, addresses: readonly string[], kind: RecordKind): void => {
    if (addresses.length === 0) return;
    records.set(name, addresses);
    counts[kind] += addresses.length;
  };

  const aliases = hostAliases(settings);
  for (const [name, addresses] of aliases) publish(name, addresses, 'host_alias');

  const hostnames = checkHostnames(snapshot.nodes, aliases, routes, settings);
  for (const [hostname, nodes] of hostnames.granted) {
    publish(hostname, [...new Set(nodes.flatMap((node) => routes.addressesOf(hostname, node)))], 'hostname');
  }

  const leftOut: LeftOut[] = [];
  const nodeProblems: Problem[] = [];
  const direct: NodeFacts[] = [];
  for (const node of snapshot.nodes) {
    const { name, whyNoLookup } = node;
    const refusal = settings.hostnameAliases === 'none' ? undefined : hostnames.refused.get(name);
    if (whyNoLookup && node.nameIsValid && routes.tunnel.carries(node))
      nodeProblems.push(bypassedTunnel(name, whyNoLookup));
    else if (refusal !== undefined) nodeProblems.push(refusedHostname(node, refusal));
    if (aliases.has(name)) continue;
    const taken = hostnames.granted.has(name);
    if (node.nameIsValid && !taken && routes.whyProtected(name, node) === undefined) {
      const tunnelled = routes.isTunnelled(name, node);
      publish(name, routes.addressesOf(name, node), tunnelled ? 'edge' : 'cloud');
      if (!tunnelled) direct.push(node);
      if (records.has(name)) continue;
    }
    const { reason, problem } = whyLeftOut(node, taken, routes, settings);
    leftOut.push({ node: name, reason });
    if (problem) nodeProblems.push(problem);
  }

  // Where Raven has no address, that is why nodes resolve to themselves, and the one thing to fix.
  const ravenIsDown =
    PROFILES[settings.profile].tunnelsBy === 'switch' &&
    routes.tunnel.problems.some(({ reason }) => reason === 'no_tunnel_address');
  const doubtful = ravenIsDown
    ? []
    : [...unroutableAddresses(direct, settings), ...sharedAddresses(direct, routes.tunnel, settings)];
  const problems = [...routes.tunnel.problems, ...nodeProblems, ...badEdgeLabels(direct, settings), ...doubtful];
  return {
    records,
    text: formatHosts(records),
    counts,
    leftOut: leftOut.sort(byNode),
    problems: problems.sort(byReasonAndSubject),
    needed,
    annotation: neededNamesAnnotation(needed, webhookHosts.length + settings.protectedNames.length > 0),
    nodes: snapshot.nodes,
    aliases,
    routes,
    refusedHostnames: hostnames.refused,
  };
}

export function hostAliases({ hostAlias }: PlanSettings): Records {
  return parseHosts(hostAlias.map(({ address, names }) => `${address} ${names.join(' ')}`).join('\n'));
}
