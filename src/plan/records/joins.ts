// A shortcut to the result of `planRecords` for the commonest change: edge nodes that join, and affect no other name.
// At 20,000 nodes a whole plan for each join would double the time to its DNS answer.
import { isDeepStrictEqual } from 'node:util';
import type { NodeFacts, Snapshot } from '../snapshot.ts';
import { ExtendedRecords } from './extended-records.ts';
import { insertRecords } from './hosts.ts';
import type { RecordsPlan } from './records.ts';

/** Undefined where anything else has changed. A node counts as unchanged if it is the same object as before. */
export function planJoins(plan: RecordsPlan, before: Snapshot, after: Snapshot): RecordsPlan | undefined {
  const { routes } = plan;
  const { addresses, problems } = routes.tunnel;
  // The published and the kept records matter only with no tunnel address, or between two nodes of one name.
  const rest = ({ nodes: _nodes, kept: _kept, output, ...others }: Snapshot): object => ({
    ...others,
    neededNames: output?.neededNames ?? '',
  });
  if (problems.length > 0 || !isDeepStrictEqual(rest(before), rest(after))) return undefined;

  const joined = after.nodes.slice(before.nodes.length);
  const names = new Set(joined.map(({ name }) => name));
  const isUnaffected = (node: NodeFacts, index: number): boolean =>
    node === after.nodes[index] && (node.hostname === undefined || !names.has(node.hostname));
  const isPlain = (node: NodeFacts): boolean =>
    node.nameIsValid &&
    !node.controlPlane &&
    node.hostname === undefined &&
    node.whyNoLookup === undefined &&
    routes.tunnel.carries(node) &&
    !routes.whyProtected(node.name, node) &&
    !plan.aliases.has(node.name);
  if (!joined.every(isPlain) || !before.nodes.every(isUnaffected)) return undefined;

  if (joined.length === 0) return plan;

  const added = new Map(joined.map(({ name }) => [name, addresses]));
  const records = new ExtendedRecords(plan.records, added);
  const text = insertRecords(plan.text, added);
  const counts = { ...plan.counts, edge: plan.counts.edge + names.size * addresses.length };
  return { ...plan, records, text, counts, nodes: after.nodes };
}
