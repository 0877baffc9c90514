// The plan, as the checks see it.
import { UserError } from '../../lib/errors.ts';
import { matchesSelector } from '../../lib/selector.ts';
import { quote } from '../../lib/text.ts';
import { diffRecords, parseHosts } from '../../plan/records/hosts.ts';
import type { Tunnel } from '../../plan/records/tunnel.ts';
import type { PlanSettings } from '../../plan/settings.ts';
import type { Snapshot } from '../../plan/snapshot.ts';
import { type Plan, plan } from '../../plan/whole-plan.ts';
import { type ExaminedNode, lookupName, type NodeChoice } from './nodes.ts';

export interface PlanState {
  readonly snapshot: Snapshot;
  readonly plan: Plan;
  /** It carries a node if the name that kube-apiserver looks up leads there. */
  readonly tunnel: Tunnel;
  /**
   * Whether the name that kube-apiserver looks up is published for this node, and is not protected. A kubelet can claim
   * any name, so no fix may take another one, such as etcd's, from where it leads.
   */
  readonly ownsName: (node: ExaminedNode) => boolean;
  readonly allNodes: readonly ExaminedNode[];
  /** The node that --node names. */
  readonly followed: ExaminedNode | undefined;
  /** That node, or those that --selector matches, or else all. */
  readonly nodes: readonly ExaminedNode[];
  /** The names whose published records differ from the plan. */
  readonly staleNames: readonly string[];
}

export function toPlanState(
  snapshot: Snapshot,
  allNodes: readonly ExaminedNode[],
  settings: PlanSettings,
  { node, selector }: NodeChoice,
): PlanState {
  const followed = allNodes.find(({ name }) => name === node);
  if (node !== undefined && !followed) throw new UserError(`--node: the cluster has no node ${node}.`);
  const selected = selector ? allNodes.filter(({ labels }) => matchesSelector(selector, labels)) : allNodes;
  if (selector && selected.length === 0) throw new UserError(`--selector: no node matches ${quote(selector.text)}.`);

  const planned = plan(snapshot, settings);
  const { routes, records, refusedHostnames } = planned.records;
  const { added, changed, removed } = diffRecords(parseHosts(snapshot.output?.text ?? ''), records);
  return {
    snapshot,
    plan: planned,
    tunnel: { ...routes.tunnel, carries: (each) => routes.isTunnelled(lookupName(each), each) },
    ownsName: (each) =>
      records.has(lookupName(each)) && !refusedHostnames.has(each.name) && !routes.protectionOf(lookupName(each)),
    allNodes,
    followed,
    nodes: followed ? [followed] : selected,
    staleNames: [...added, ...changed, ...removed],
  };
}
