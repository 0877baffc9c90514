// Chooses our nameserver for kube-apiserver, and tells which of the pod's own are no longer wanted.
import type { V1ObjectMeta, V1Pod, V1Service } from '@kubernetes/client-node';
import { isInServiceRange } from '../../../inspect/apiserver/cluster-nameserver.ts';
import { hostResolverAddress } from '../../../inspect/host-resolver.ts';
import { PRODUCT } from '../../../lib/product.ts';
import { serviceFacts } from '../../../plan/snapshot.ts';
import { Refusal } from '../causes.ts';
import { containerOf, nameserversOf } from '../manifest/wiring.ts';

const DNS_SERVICE_LABELS = Object.entries({ 'app.kubernetes.io/name': PRODUCT, 'app.kubernetes.io/component': 'dns' });
/** The Services that OpenYurt's guides point kube-apiserver at. */
const REPLACED_SERVICES: readonly unknown[] = ['yurt-tunnel-dns', 'raven-proxy-dns'];

export interface DialledNode {
  readonly name: string;
  /** What kube-apiserver looks up. Empty for a node that has none, and is called at an IP address. */
  readonly hostname: string;
  readonly addresses: readonly string[];
  readonly ready: boolean;
  readonly labelledEdge: boolean;
  readonly controlPlane: boolean;
}

export interface ClusterFacts {
  /** Those of our namespace. */
  readonly services: readonly V1Service[];
  /** The metadata of our DaemonSets. */
  readonly hostResolvers: readonly V1ObjectMeta[];
  /** Undefined where they were not read. */
  readonly allServices: readonly V1Service[] | undefined;
  readonly nodes: readonly DialledNode[] | undefined;
}

export const NO_CLUSTER: ClusterFacts = { services: [], hostResolvers: [], allServices: undefined, nodes: undefined };

/** The host resolver where it is installed, or else our Service. Only a pod in the host's network reaches the former. */
export function chooseNameserver(pod: V1Pod, { services, hostResolvers }: ClusterFacts, namespace: string): string {
  const usable = hostResolvers.filter(({ deletionTimestamp }) => pod.spec?.hostNetwork && !deletionTimestamp);
  const onHost = [...new Set(usable.flatMap((metadata) => hostResolverAddress(metadata) ?? []))];
  const ofServices = services.filter(isOurService).flatMap((service) => addressesOf(service).slice(0, 1));
  const [kind, addresses] = onHost.length > 0 ? ['host resolvers', onHost] : ['DNS Services', ofServices];
  if (addresses.length > 1)
    throw new Refusal(
      'nameserver_unknown',
      `There are several ${kind}. Give --nameserver one of ${addresses.join(', ')}.`,
    );
  if (addresses[0]) return addresses[0];
  const labels = DNS_SERVICE_LABELS.map((label) => label.join('=')).join();
  throw new Refusal(
    'nameserver_unknown',
    `Namespace ${namespace} has no host resolver that this pod can reach, and no Service with a ClusterIP and the labels ${labels}. ` +
      'Install the chart, correct --namespace, or give --nameserver the IP of a DNS server that has the records.',
  );
}

/** Those that serve the same records as ours. Behind it they would only take the place of one of the host's. */
export function replacedNameservers({ services, allServices = services }: ClusterFacts): string[] {
  return allServices
    .filter((service) => isOurService(service) || REPLACED_SERVICES.includes(service.metadata?.name))
    .flatMap(addressesOf);
}

/** The pod's nameservers that lie in the range for Services, but belong to none. */
export function orphanedNameservers(pod: V1Pod, { allServices }: ClusterFacts): string[] {
  return nameserversOf(pod).filter(
    (address) => allServices && isInServiceRange(address, containerOf(pod)) && !hasAddress(allServices, address),
  );
}

export function isClusterIp(address: string, pod: V1Pod, { services, allServices = services }: ClusterFacts): boolean {
  return hasAddress(allServices, address) || isInServiceRange(address, containerOf(pod));
}

function isOurService({ metadata }: V1Service): boolean {
  return DNS_SERVICE_LABELS.every(([key, value]) => metadata?.labels?.[key] === value);
}

function hasAddress(services: readonly V1Service[], address: string): boolean {
  return services.some((service) => addressesOf(service).includes(address));
}

function addressesOf(service: V1Service): readonly string[] {
  return serviceFacts(service).clusterAddresses;
}
