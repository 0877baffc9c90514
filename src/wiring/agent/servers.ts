// Asks each control-plane host's kube-apiserver itself whether it is ready. Its mirror pod lags by many seconds.
import type { V1Node } from '@kubernetes/client-node';
import type { WiringReports } from '../../inspect/apiserver/wiring-state.ts';
import type { KubeClient } from '../../kube/client.ts';
import { NODES } from '../../kube/resources.ts';
import { validAddresses } from '../../lib/addresses.ts';
import { CONTROL_PLANE_LABELS } from '../../plan/snapshot.ts';
import { type Endpoint, probe, probeRemote } from '../apiserver/transaction/probe.ts';
import type { Server } from './decide.ts';

/** The InternalIPs of each control-plane Node. No kubelet may give itself these labels. */
export async function readControlPlane(client: KubeClient): Promise<Map<string, string[]>> {
  const entryOf = ({ metadata, status }: V1Node): [string, string[]] => [
    metadata?.name ?? '',
    validAddresses((status?.addresses ?? []).filter(({ type }) => type === 'InternalIP').map(({ address }) => address)),
  ];
  const lists = CONTROL_PLANE_LABELS.map((labelSelector) =>
    client.list(NODES, { labelSelector }, entryOf, { selectFromCache: true }),
  );
  return new Map((await Promise.all(lists)).flatMap(({ items }) => items));
}

export async function probeServers(
  own: Endpoint & { readonly node: string },
  controlPlane: ReadonlyMap<string, readonly string[]>,
  { byNode }: WiringReports,
): Promise<Server[]> {
  const ownReply = await probe(own);
  const ownStatus = typeof ownReply === 'string' ? 0 : ownReply.status;
  // Where anonymous access is off, a refusal is the only sign of life.
  const readyStatuses = [401, 403].includes(ownStatus) ? [200, ownStatus] : [200];
  const others = [...controlPlane].filter(([node]) => node !== own.node);
  const probes = others.map(async ([node, addresses]): Promise<Server> => {
    const report = Object.hasOwn(byNode, node) ? byNode[node] : undefined;
    const replies = await Promise.all(addresses.map((host) => probeRemote({ host, port: report?.port ?? own.port })));
    return {
      node,
      report,
      ready: replies.some((reply) => typeof reply !== 'string' && readyStatuses.includes(reply.status)),
    };
  });
  return [{ node: own.node, ready: readyStatuses.includes(ownStatus) }, ...(await Promise.all(probes))];
}
