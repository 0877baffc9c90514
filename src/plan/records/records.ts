import { byReasonAndSubject, type Problem } from '../problems.ts';
import { PROFILES } from '../profiles.ts';
import type { PlanSettings } from '../settings.ts';
import type { NodeFacts, Snapshot } from '../snapshot.ts';
import { checkHostnames } from './hostnames.ts';
import { formatHosts, parseHosts, type Records } from './hosts.ts';
import { byNode, type LeftOut, sharedAddresses, whyLeftOut } from './node-problems.ts';
import { findRoutes } from './routes.ts';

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
}

export function planRecords(snapshot: Snapshot, settings: PlanSettings): RecordsPlan {
  const routes = findRoutes(snapshot, settings);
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
  const nodeProblems: Problem[] = [];
  const direct: NodeFacts[] = [];
  for (const node of snapshot.nodes) {
    const { name } = node;
    if (records.has(name)) continue;
    if (node.nameIsValid && routes.whyProtected(name, node) === undefined) {
      const tunnelled = routes.isTunnelled(name, node);
      publish(name, routes.addressesOf(name, node), tunnelled ? 'edge' : 'cloud');
      if (!tunnelled) direct.push(node);
    }
    if (records.has(name)) continue;
    const { reason, problem } = whyLeftOut(node, routes, settings);
    leftOut.push({ node: name, reason });
    if (problem) nodeProblems.push(problem);
  }

  const namedNodes = snapshot.nodes.filter((node) => node.nameIsValid);
  const hostnames = checkHostnames(namedNodes, routes, settings);
  for (const [hostname, nodes] of hostnames.granted) {
    publish(hostname, [...new Set(nodes.flatMap((node) => routes.addressesOf(hostname, node)))], 'hostname');
  }

  // Where Raven has no address, that is why nodes resolve to themselves, and the one thing to fix.
  const ravenIsDown = PROFILES[settings.profile].tunnelsBy === 'switch' && routes.tunnel.problems.length > 0;
  const shared = ravenIsDown ? [] : sharedAddresses(direct, settings);
  const problems = [...routes.tunnel.problems, ...nodeProblems, ...hostnames.problems, ...shared];
  return {
    records,
    text: formatHosts(records),
    counts,
    leftOut: leftOut.sort(byNode),
    problems: problems.sort(byReasonAndSubject),
  };
}

function fixedRecords({ hostAlias }: PlanSettings): Records {
  return parseHosts(hostAlias.map(({ address, names }) => `${address} ${names.join(' ')}`).join('\n'));
}
