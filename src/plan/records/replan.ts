// A shortcut to the result of `planRecords`, for when a few nodes have changed. It has no rules of its own: it plans
// those nodes and the ones that they bear on, as they were and as they are, and puts the one result for the other.
import { isDeepStrictEqual } from 'node:util';
import { byReasonAndSubject, problemKey } from '../problems.ts';
import type { PlanSettings } from '../settings.ts';
import type { NodeFacts, Snapshot } from '../snapshot.ts';
import { NodeLinks } from './node-links.ts';
import { byNode } from './node-problems.ts';
import { planRecords, RECORD_KINDS, type RecordsPlan } from './records.ts';
import { replaceLines } from './sorted-lines.ts';
import { findTunnel } from './tunnel.ts';

/** Past this many nodes, a whole plan is about as quick. */
const MAX_NODES = 1_000;

/** A plan without the map of its records, which each join would have to copy. */
export interface HostsPlan extends Omit<RecordsPlan, 'records'> {
  readonly names: number;
}

export class Replanner {
  readonly #settings: PlanSettings;
  #last: { snapshot: Snapshot; plan: HostsPlan; links: NodeLinks } | undefined;

  constructor(settings: PlanSettings) {
    this.#settings = settings;
  }

  /** Those of the last snapshot. */
  get controlPlane(): readonly NodeFacts[] {
    return this.#last?.links.controlPlane ?? [];
  }

  /** A node counts as unchanged if it is the same object as in the last snapshot. */
  plan(snapshot: Snapshot): HostsPlan {
    const tunnel = findTunnel(snapshot, this.#settings);
    const last = this.#last;
    // The output and the kept records matter only while the tunnel has no address.
    const rest = (whole: Snapshot): Snapshot => ({ ...whole, nodes: [], output: undefined, kept: undefined });
    const onlyNodes = last && tunnel.addresses.length > 0 && isDeepStrictEqual(rest(last.snapshot), rest(snapshot));
    const plan = onlyNodes && this.#replan(last.snapshot.nodes, snapshot, last.plan, last.links);
    this.#last = plan
      ? { snapshot, plan, links: last.links }
      : { snapshot, plan: this.#planAll(snapshot), links: new NodeLinks(snapshot.nodes, tunnel) };
    return this.#last.plan;
  }

  #replan(before: readonly NodeFacts[], snapshot: Snapshot, plan: HostsPlan, links: NodeLinks): HostsPlan | undefined {
    const { gone, added } = compareNodes(before, snapshot.nodes);
    const changed = [...gone, ...added];
    if (changed.length === 0) return plan;
    // A control-plane node bears on every name, through the pods on it.
    const related = changed.some((node) => node.controlPlane) ? undefined : links.relatedTo(changed, MAX_NODES);
    if (!related) return undefined;
    links.update(gone, added);
    const planWithout = (others: ReadonlySet<NodeFacts>): HostsPlan =>
      this.#planAll({ ...snapshot, nodes: related.filter((node) => !others.has(node)) });
    return replacePart(plan, planWithout(added), planWithout(gone));
  }

  #planAll(snapshot: Snapshot): HostsPlan {
    const { records, ...plan } = planRecords(snapshot, this.#settings);
    return { ...plan, names: records.size };
  }
}

function compareNodes(
  before: readonly NodeFacts[],
  after: readonly NodeFacts[],
): { gone: Set<NodeFacts>; added: Set<NodeFacts> } {
  // A cache keeps its order, so most of both lists need no more than a glance.
  const length = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < length && before[head] === after[head]) head++;
  while (head + tail < length && before[before.length - 1 - tail] === after[after.length - 1 - tail]) tail++;
  const added = new Set(after.slice(head, after.length - tail));
  return { gone: new Set(before.slice(head, before.length - tail).filter((node) => !added.delete(node))), added };
}

function replacePart(whole: HostsPlan, before: HostsPlan, after: HostsPlan): HostsPlan {
  const counts = { ...whole.counts };
  for (const kind of RECORD_KINDS) counts[kind] += after.counts[kind] - before.counts[kind];
  const replace = <T>(itemsOf: (plan: HostsPlan) => readonly T[], keyOf: (item: T) => string): T[] => {
    const old = new Set(itemsOf(before).map(keyOf));
    return [...itemsOf(whole).filter((item) => !old.has(keyOf(item))), ...itemsOf(after)];
  };
  return {
    names: whole.names + after.names - before.names,
    text: replaceLines(whole.text, before.text, after.text),
    counts,
    leftOut: replace(
      (plan) => plan.leftOut,
      (entry) => entry.node,
    ).sort(byNode),
    problems: replace((plan) => plan.problems, problemKey).sort(byReasonAndSubject),
  };
}
