// The DNS servers to ask, and how to connect to each.
import { connect } from 'node:net';
import { networkInterfaces } from 'node:os';
import type { Duplex } from 'node:stream';
import type { V1Service } from '@kubernetes/client-node';
import { type DnsServer, dnsPortOf, servesRecords, servicesOf } from '../../../inspect/coredns/dns-servers.ts';
import { titleOf } from '../../../inspect/pods/programs.ts';
import { withPort } from '../../../lib/addresses.ts';
import type { DnsAddress, DnsReplies } from '../../evidence/calls.ts';
import type { ClusterFacts } from '../../evidence/evidence.ts';
import type { Pending } from '../cluster.ts';
import type { Reader } from '../reader.ts';
import { portForward } from './port-forward.ts';

export interface Target extends Pick<DnsReplies, 'target' | 'server' | 'pod'> {
  readonly open: () => Promise<Duplex>;
}

export function directTarget({ host, port }: DnsAddress): Target {
  return { target: withPort(host, port), open: async () => connect(port, host) };
}

/** The ready pods of each CoreDNS that serves the records. */
export async function replicaTargets(reader: Reader, cluster: Pending<ClusterFacts>): Promise<Target[]> {
  const [servers, pods, services] = await Promise.all([cluster.dnsServers, cluster.pods, cluster.services]);
  const ownAddresses = Object.values(networkInterfaces()).flatMap((all = []) => all.map(({ address }) => address));
  return servers.filter(servesRecords).flatMap((server) => {
    const { namespace, hostAddress } = server.workload;
    const port = portOf(server, services);
    const ready = (pods.get(titleOf(server.workload)) ?? []).filter((pod) => pod.ready);
    return ready.flatMap(({ name: pod, hostIP = '' }): Target[] => {
      const replica = { target: `Pod ${pod}`, server, pod };
      // A port-forward arrives at 127.0.0.1. On any other address, a host resolver can be asked only from its own host.
      if (hostAddress === undefined || hostAddress === '127.0.0.1')
        return [{ ...replica, open: () => portForward(reader.client.kubeconfig, namespace, pod, port) }];
      return ownAddresses.includes(hostIP) ? [{ ...directTarget({ host: hostAddress, port: 53 }), ...replica }] : [];
    });
  });
}

/** The port that its Service sends queries to. */
function portOf(server: DnsServer, services: readonly V1Service[]): number {
  const declared = server.container.ports ?? [];
  const target = servicesOf(server, services).map(dnsPortOf)[0]?.targetPort;
  if (typeof target === 'number') return target;
  const port = declared.find(({ name, protocol }) => (target === undefined ? protocol === 'UDP' : name === target));
  return port?.containerPort ?? 53;
}
