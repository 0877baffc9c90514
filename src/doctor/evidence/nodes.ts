import type { V1Node } from '@kubernetes/client-node';
import { EDGE_LABEL, KUBELET_PORT, POOL_LABEL } from '../../inspect/openyurt/openyurt.ts';
import { GATEWAY_LABEL } from '../../inspect/openyurt/raven.ts';
import { validAddresses } from '../../lib/addresses.ts';
import type { Selector } from '../../lib/selector.ts';
import type { PlanSettings } from '../../plan/settings.ts';
import { type NodeFacts, nodeFacts } from '../../plan/snapshot.ts';

/** --node and --selector. */
export interface NodeChoice {
  readonly node: string | undefined;
  readonly selector: Selector | undefined;
}

/** What the checks need of a node besides the facts for the plan. */
export interface ExaminedNode extends NodeFacts {
  readonly labels: Readonly<Record<string, string>>;
  /** Its NodePool or its Gateway. Raven routes by the Gateway, so there that comes first. */
  readonly site: string | undefined;
  readonly kubeletPort: number;
  readonly internalAddresses: readonly string[];
  readonly externalAddresses: readonly string[];
  /** Edge nodes go offline all the time, and that is no fault of DNS. */
  readonly offline: boolean;
  /** Whether OpenYurt would offer its address to tunnel agents. */
  readonly labelledCloud: boolean;
}

export function examineNode(node: V1Node, settings: PlanSettings): ExaminedNode {
  const reported = (type: string): string[] =>
    (node.status?.addresses ?? []).filter((entry) => entry.type === type).map((entry) => entry.address);
  const labels = node.metadata?.labels ?? {};
  const [pool, gateway] = [labels[POOL_LABEL], labels[GATEWAY_LABEL]];
  return {
    ...nodeFacts(node, settings),
    labels,
    site: (settings.profile === 'raven' ? gateway || pool : pool || gateway) || undefined,
    kubeletPort: node.status?.daemonEndpoints?.kubeletEndpoint?.Port || KUBELET_PORT,
    internalAddresses: validAddresses(reported('InternalIP')),
    externalAddresses: validAddresses(reported('ExternalIP')),
    offline: node.status?.conditions?.some(({ type, status }) => type === 'Ready' && status !== 'True') ?? false,
    labelledCloud: labels[EDGE_LABEL] === 'false',
  };
}

/** The name that kube-apiserver looks up. */
export function lookupName(node: NodeFacts): string {
  return node.hostname ?? node.name;
}

export function namesOf(node: NodeFacts): string[] {
  return node.hostname === undefined ? [node.name] : [node.name, node.hostname];
}

/** Up to `limit` nodes: the newest, which a stale copy of the records lacks, and others spread over the rest. */
export function sample(nodes: readonly ExaminedNode[], limit: number): ExaminedNode[] {
  if (nodes.length <= limit) return [...nodes];
  const byAge = nodes.toSorted((a, b) => b.createdAt.localeCompare(a.createdAt));
  const newest = byAge.splice(0, Math.floor(limit / 2));
  return [...newest, ...spread(byAge, limit - newest.length)];
}

/** Up to `limit` items, at even steps. */
export function spread<T>(items: readonly T[], limit: number): T[] {
  const length = Math.min(items.length, limit);
  return Array.from({ length }, (_, index) => items[Math.floor((index * items.length) / length)] as T);
}
