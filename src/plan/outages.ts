// Outages of `kubectl logs` in which every record is right.
import type { Problem } from './problems.ts';
import type { PlanSettings } from './settings.ts';
import type { ApiServerFacts } from './snapshot.ts';

/** `readyServers` counts the tunnel Service's endpoints, and is undefined where it has no such object. */
export function tunnelDown(readyServers: number | undefined, { namespace, tunnelService }: PlanSettings): Problem[] {
  if (readyServers !== 0) return [];
  const subject = `${namespace}/${tunnelService}`;
  const cause = `Service ${subject} has no ready endpoint, so no tunnelled node can be reached.`;
  return [
    { reason: 'tunnel_down', subject, cause, fix: 'Start the tunnel server, or find out why its pods are not ready.' },
  ];
}

/** `served` are the addresses of the host resolvers and of the DNS Services. */
export function goneNameservers(apiServers: readonly ApiServerFacts[], served: readonly string[]): Problem[] {
  return apiServers.flatMap(({ nodeName, prefersHostname, clusterNameserver: address }) => {
    if (!prefersHostname || address === undefined || served.includes(address)) return [];
    const cause = `kube-apiserver on ${nodeName} asks ${address} for the names of nodes, but no host resolver or DNS Service has that address.`;
    const fix = 'Give our DNS that address again, or wire this host again: see docs/setup.md.';
    return [{ reason: 'nameserver_gone', subject: nodeName, cause, fix }];
  });
}
