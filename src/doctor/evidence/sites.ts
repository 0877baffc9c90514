// Edge clusters fail by site, so the nodes to call are chosen by site.

import { EDGE_LABEL, POOL_LABEL } from '../../inspect/openyurt/openyurt.ts';
import { GATEWAY_LABEL } from '../../inspect/openyurt/raven.ts';
import { groupBy } from '../../lib/collections.ts';
import type { ProfileName } from '../../plan/profiles.ts';
import type { Tunnel } from '../../plan/records/tunnel.ts';
import { type ExaminedNode, spread } from './nodes.ts';

/** The nodes that have no site are cut into this many batches. */
const BATCHES_WITHOUT_SITE = 30;
/** Each costs a search for a pod. */
const CANDIDATES_PER_BATCH = 10;

/** Nodes that probably work or fail together. One of them is called. */
export interface Batch {
  readonly site: string | undefined;
  readonly candidates: readonly ExaminedNode[];
}

/** Its NodePool or its Gateway. Raven routes by the Gateway, so there that comes first. */
export function siteOf({ labels }: ExaminedNode, profile: ProfileName): string | undefined {
  const [pool, gateway] = [labels[POOL_LABEL], labels[GATEWAY_LABEL]];
  return (profile === 'raven' ? gateway || pool : pool || gateway) || undefined;
}

/** Within a site, nodes on another route or with another edge label get a batch of their own: it may be a mistake. */
export function toBatches(nodes: readonly ExaminedNode[], tunnel: Tunnel, profile: ProfileName): Batch[] {
  const groups = groupBy(nodes, (node) =>
    JSON.stringify([tunnel.carries(node), ...[POOL_LABEL, GATEWAY_LABEL, EDGE_LABEL].map((key) => node.labels[key])]),
  );
  return [...groups.values()].flatMap((group) => {
    const site = siteOf(group[0], profile);
    const parts = site === undefined ? Math.min(group.length, BATCHES_WITHOUT_SITE) : 1;
    const start = (part: number): number => Math.floor((part * group.length) / parts);
    return Array.from({ length: parts }, (_, part) => ({
      site,
      candidates: spread(group.slice(start(part), start(part + 1)), CANDIDATES_PER_BATCH),
    }));
  });
}
