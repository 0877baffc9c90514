// Chooses our nameserver for kube-apiserver, and tells which of the pod's own are no longer wanted.
import type { V1Pod } from '@kubernetes/client-node';
import { nameserversOf } from '../../../inspect/apiserver/apiserver.ts';
import { isInServiceRange } from '../../../inspect/apiserver/cluster-nameserver.ts';
import { UserError } from '../../../lib/errors.ts';
import { PRODUCT } from '../../../lib/product.ts';
import { silentNameservers } from '../host/dns.ts';
import { containerOf } from '../manifest/wiring.ts';
import type { ClusterFacts, ServiceIps } from './cluster-facts.ts';

const DNS_SERVICE_LABELS = Object.entries({ 'app.kubernetes.io/name': PRODUCT, 'app.kubernetes.io/component': 'dns' });
/** The Services that OpenYurt's guides point kube-apiserver at. */
const REPLACED_SERVICES: readonly unknown[] = ['yurt-tunnel-dns', 'raven-proxy-dns'];

/** The host resolver where it is installed, or else our Service. Only a pod in the host's network reaches the former. */
export function chooseNameserver(pod: V1Pod, { services, hostResolvers }: ClusterFacts, namespace: string): string {
  const onHost = pod.spec?.hostNetwork ? [...new Set(hostResolvers)] : [];
  const ofServices = services.filter(isOurService).flatMap(({ addresses }) => addresses.slice(0, 1));
  const [kind, addresses] = onHost.length > 0 ? ['host resolvers', onHost] : ['DNS Services', ofServices];
  if (addresses[0] && addresses.length === 1) return addresses[0];
  const labels = DNS_SERVICE_LABELS.map((label) => label.join('=')).join();
  const several = `There are several ${kind}. Give --nameserver one of ${addresses.join(', ')}.`;
  const none =
    `Namespace ${namespace} has no host resolver that this pod can reach, and no Service with a ClusterIP and the labels ${labels}. ` +
    'Install the chart, correct --namespace, or give --nameserver the IP of a DNS server that has the records.';
  throw new UserError(addresses.length > 1 ? several : none);
}

/** Those that serve the same records as ours, and ClusterIPs that are gone. They would take the place of the host's. */
export async function obsoleteNameservers(pod: V1Pod, { services, allServices }: ClusterFacts): Promise<string[]> {
  const replaced = (allServices ?? services).filter((one) => isOurService(one) || REPLACED_SERVICES.includes(one.name));
  const orphaned = nameserversOf(pod).filter(
    (address) => allServices && isInServiceRange(address, containerOf(pod)) && !hasAddress(allServices, address),
  );
  // A site's own DNS can lie in the range for Services too, but it answers.
  return [...replaced.flatMap(({ addresses }) => addresses), ...(await silentNameservers(orphaned))];
}

export function isClusterIp(address: string, pod: V1Pod, { services, allServices = services }: ClusterFacts): boolean {
  return hasAddress(allServices, address) || isInServiceRange(address, containerOf(pod));
}

function isOurService({ labels }: ServiceIps): boolean {
  return DNS_SERVICE_LABELS.every(([key, value]) => labels?.[key] === value);
}

function hasAddress(services: readonly ServiceIps[], address: string): boolean {
  return services.some(({ addresses }) => addresses.includes(address));
}
