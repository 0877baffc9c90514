// A shortcut to the result of `planRecords`, for when a few nodes have changed. It has no rules of its own: it plans
// those nodes and the ones that they bear on, as they were and as they are, and puts the one result for the other.
import { isDeepStrictEqual } from 'node:util';
import { byNode } from './node-problems.ts';
import { byReasonAndSubject, problemKey } from './problems.ts';
import { planRecords, RECORD_KINDS, type RecordsPlan } from './records.ts';
import type { PlanSettings } from './settings.ts';
import type { NodeFacts, Snapshot } from './snapshot.ts';
import { replaceLines } from './sorted-lines.ts';
import { findTunnel, type Tunnel } from './tunnel.ts';

/** Past either of these, a whole plan is about as quick. */
const MAX_CHANGED_NODES = 1_000;
const MAX_SEARCH_ROUNDS = 4;

export interface Planned {
  readonly snapshot: Snapshot;
  readonly plan: RecordsPlan;
}

/** A node counts as unchanged if it is the same object in both snapshots. */
export function replanRecords(previous: Planned, snapshot: Snapshot, settings: PlanSettings): RecordsPlan {
  const tunnel = findTunnel(snapshot, settings);
  // The output and the kept records matter only while the tunnel has no address.
  const rest = (whole: Snapshot): Snapshot => ({ ...whole, nodes: [], output: undefined, kept: undefined });
  if (tunnel.addresses.length === 0 || !isDeepStrictEqual(rest(previous.snapshot), rest(snapshot))) {
    return planRecords(snapshot, settings);
  }

  const { gone, added } = compareNodes(previous.snapshot.nodes, snapshot.nodes);
  const changed = [...gone, ...added];
  if (changed.length === 0) return previous.plan;
  // A control-plane node bears on every name, through the pods on it.
  const local = changed.length <= MAX_CHANGED_NODES && !changed.some((node) => node.controlPlane);
  const related = local && relatedNodes(changed, snapshot.nodes, tunnel);
  if (!related) return planRecords(snapshot, settings);

  const unchanged = [...related].filter((node) => !added.has(node));
  const planOf = (nodes: NodeFacts[]): RecordsPlan => planRecords({ ...snapshot, nodes }, settings);
  return replacePart(previous.plan, planOf([...unchanged, ...gone]), planOf([...related]));
}

function compareNodes(
  before: readonly NodeFacts[],
  after: readonly NodeFacts[],
): { gone: NodeFacts[]; added: Set<NodeFacts> } {
  // A cache keeps its order, so most of both lists need no more than a glance.
  const length = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < length && before[head] === after[head]) head++;
  while (head + tail < length && before[before.length - 1 - tail] === after[after.length - 1 - tail]) tail++;
  const added = new Set(after.slice(head, after.length - tail));
  return { gone: before.slice(head, before.length - tail).filter((node) => !added.delete(node)), added };
}

/**
 * The control plane, and every node that is linked to it or to a changed node by a name, a Hostname or an address that
 * is not tunnelled. A new rule by which one node bears on another must be added here. Undefined for a long chain.
 */
function relatedNodes(changed: NodeFacts[], nodes: readonly NodeFacts[], tunnel: Tunnel): Set<NodeFacts> | undefined {
  const links = new Set<string | undefined>();
  const addressesOf = (node: NodeFacts): readonly string[] =>
    tunnel.carries(node) && !node.controlPlane ? [] : node.addresses;
  const isLinked = (node: NodeFacts): boolean =>
    links.has(node.name) ||
    links.has(node.hostname ?? node.name) ||
    addressesOf(node).some((address) => links.has(address));

  let related = [...changed, ...nodes.filter((node) => node.controlPlane)];
  for (let round = 0; round <= MAX_SEARCH_ROUNDS; round++) {
    const known = links.size;
    for (const node of related) {
      for (const link of [node.name, node.hostname ?? node.name, ...addressesOf(node)]) links.add(link);
    }
    if (links.size === known) return new Set(related);
    related = nodes.filter(isLinked);
  }
  return undefined;
}

function replacePart(whole: RecordsPlan, before: RecordsPlan, after: RecordsPlan): RecordsPlan {
  const records = new Map(whole.records);
  for (const name of before.records.keys()) records.delete(name);
  for (const [name, addresses] of after.records) records.set(name, addresses);
  const counts = { ...whole.counts };
  for (const kind of RECORD_KINDS) counts[kind] += after.counts[kind] - before.counts[kind];
  const replace = <T>(itemsOf: (plan: RecordsPlan) => readonly T[], keyOf: (item: T) => string): T[] => {
    const old = new Set(itemsOf(before).map(keyOf));
    return [...itemsOf(whole).filter((item) => !old.has(keyOf(item))), ...itemsOf(after)];
  };
  return {
    records,
    text: replaceLines(whole.text, before.text, after.text),
    counts,
    leftOut: replace(
      (plan) => plan.leftOut,
      (entry) => entry.node,
    ).sort(byNode),
    problems: replace((plan) => plan.problems, problemKey).sort(byReasonAndSubject),
  };
}
