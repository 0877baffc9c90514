// The DNS servers to ask, and how to connect to each.
import { connect, isIPv6 } from 'node:net';
import { networkInterfaces } from 'node:os';
import type { Duplex } from 'node:stream';
import type { V1Service } from '@kubernetes/client-node';
import { type DnsServer, servicesOf } from '../../inspect/coredns/dns-servers.ts';
import type { DnsAddress, DnsReplica, DnsReplies } from '../evidence/calls.ts';
import { portForward } from './port-forward.ts';
import { Reader } from './reader.ts';

export interface Target extends Pick<DnsReplies, 'target' | 'server' | 'pod'> {
  readonly open: () => Promise<Duplex>;
}

export function directTarget({ host, port }: DnsAddress): Target {
  return { target: `${isIPv6(host) ? `[${host}]` : host}:${port}`, open: async () => connect(port, host) };
}

export function replicaTargets(
  reader: Reader,
  replicas: readonly DnsReplica[],
  services: readonly V1Service[],
): Target[] {
  const ownAddresses = Object.values(networkInterfaces()).flatMap((entries = []) =>
    entries.map(({ address }) => address),
  );
  return replicas.flatMap(({ server, pod, hostIP = '' }): Target[] => {
    const { namespace, hostAddress } = server.workload;
    const replica = { target: `Pod ${pod}`, server, pod };
    // A port-forward arrives at 127.0.0.1. On any other address, a host resolver can be asked only from its own host.
    if (hostAddress === undefined || hostAddress === '127.0.0.1') {
      const port = portOf(server, services);
      return [{ ...replica, open: () => portForward(reader.kubeconfig, namespace, pod, port) }];
    }
    return ownAddresses.includes(hostIP) ? [{ ...directTarget({ host: hostAddress, port: 53 }), ...replica }] : [];
  });
}

/** The port that its Service sends queries to. */
function portOf(server: DnsServer, services: readonly V1Service[]): number {
  const declared = server.container.ports ?? [];
  const target = servicesOf(server, services)[0]?.spec?.ports?.find(({ port }) => port === 53)?.targetPort;
  if (typeof target === 'number') return target;
  const port = declared.find(({ name, protocol }) => (target === undefined ? protocol === 'UDP' : name === target));
  return port?.containerPort ?? 53;
}
