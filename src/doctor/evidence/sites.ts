// Edge clusters fail by site, so the nodes to call are chosen by site.

import { EDGE_LABEL, POOL_LABEL } from '../../inspect/openyurt/openyurt.ts';
import { GATEWAY_LABEL } from '../../inspect/openyurt/raven.ts';
import { groupBy } from '../../lib/collections.ts';
import type { Tunnel } from '../../plan/records/tunnel.ts';
import { type ExaminedNode, spread } from './nodes.ts';

/** The nodes that have no site are cut into this many batches. */
const BATCHES_WITHOUT_SITE = 30;
/** Each costs a search for a pod. */
const NODES_PER_BATCH = 10;

/** Nodes that probably work or fail together. One of them is called. */
export type Batch = readonly ExaminedNode[];

/** Within a site, nodes on another route or with another edge label get a batch of their own: it may be a mistake. */
export function toBatches(nodes: readonly ExaminedNode[], tunnel: Tunnel): Batch[] {
  const groups = groupBy(nodes, (node) =>
    JSON.stringify([tunnel.carries(node), ...[POOL_LABEL, GATEWAY_LABEL, EDGE_LABEL].map((key) => node.labels[key])]),
  );
  return [...groups.values()].flatMap((group) => {
    const parts = group[0].site === undefined ? Math.min(group.length, BATCHES_WITHOUT_SITE) : 1;
    const start = (part: number): number => Math.floor((part * group.length) / parts);
    return Array.from({ length: parts }, (_, part) =>
      spread(group.slice(start(part), start(part + 1)), NODES_PER_BATCH),
    );
  });
}
