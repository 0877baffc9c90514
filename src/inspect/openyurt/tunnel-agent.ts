// Where yurt-tunnel-agent connects to, if it is given no address.
import type { V1Service, V1ServicePort } from '@kubernetes/client-node';
import { isRoutable, validAddresses } from '../../lib/addresses.ts';
import { serviceFacts } from '../../plan/snapshot.ts';
import { isInRanges } from '../address-ranges.ts';

export const AGENT_SERVICE = 'x-tunnel-server-svc';
const ADDRESS_ANNOTATION = 'x-tunnel-server-external-addr';
const PRIVATE_RANGES = ['10.0.0.0/8', '100.64.0.0/10', '172.16.0.0/12', '192.168.0.0/16', 'fc00::/7'];

interface AgentTarget {
  readonly address: string;
  readonly port: number;
  readonly source: string;
  readonly isPublic: boolean;
}

export function agentPort({ spec }: V1Service): V1ServicePort | undefined {
  return spec?.ports?.find(({ name }) => name === 'tcp');
}

/** An agent takes the first IP that the Service's type offers, and else the ClusterIP. It never takes a host name. */
export function derivedAddress(service: V1Service, cloudNodeIps: () => readonly string[]): AgentTarget | undefined {
  const entry = agentPort(service);
  if (!entry) return undefined;
  const { type, clusterAddresses, loadBalancerAddresses } = serviceFacts(service);
  const first = ([address]: readonly string[], source: string, port = entry.port): AgentTarget | undefined =>
    address === undefined ? undefined : { address, port, source, isPublic: isPublic(address) };

  if (type === 'NodePort') return first(cloudNodeIps(), 'the InternalIP of the first cloud node', entry.nodePort);
  if (type === 'LoadBalancer' && !service.status?.loadBalancer?.ingress?.length) return undefined;
  const annotated = service.metadata?.annotations?.[ADDRESS_ANNOTATION]?.replace(/^\[?(.*?)\]?:\d+$/, '$1');
  const offered =
    type === 'LoadBalancer'
      ? first(loadBalancerAddresses, "the load balancer's address")
      : first(validAddresses([annotated]), `from the annotation ${ADDRESS_ANNOTATION}`);
  const clusterIp = first(clusterAddresses, 'a ClusterIP');
  return offered ?? (clusterIp && { ...clusterIp, isPublic: false });
}

export function isPublic(address: string): boolean {
  return isRoutable(address) && !isInRanges(address, PRIVATE_RANGES);
}
