// Finds the nameservers for kube-apiserver: ours in the cluster, and the host's in its files.
import type { V1Service } from '@kubernetes/client-node';
import type { KubeClient } from '../../../kube/client.ts';
import { SERVICES } from '../../../kube/resources.ts';
import { messageOf, UserError } from '../../../lib/errors.ts';
import { PRODUCT } from '../../../lib/product.ts';
import { quote } from '../../../lib/text.ts';
import { serviceFacts } from '../../../plan/snapshot.ts';
import { readSmallFile } from './manifest-file.ts';
import { isLoopback, parseResolvConf, type ResolvConf } from './resolver.ts';

const DNS_SERVICE_LABELS = `app.kubernetes.io/name=${PRODUCT},app.kubernetes.io/component=dns`;
/** The second lists the servers behind systemd-resolved's stub, 127.0.0.53. */
const HOST_FILES = ['/etc/resolv.conf', '/run/systemd/resolve/resolv.conf'];

export async function findOurNameserver(client: KubeClient, namespace: string): Promise<string> {
  const services: V1Service[] = [];
  await client.list(SERVICES, { namespace, labelSelector: DNS_SERVICE_LABELS }, (service) => services.push(service));
  const addresses = services.flatMap((service) => serviceFacts(service).clusterAddresses.slice(0, 1));
  const [address] = addresses;
  if (addresses.length > 1) {
    throw new UserError(`There are several DNS Services. Give --nameserver one of ${addresses.join(', ')}.`);
  }
  if (address) return address;
  throw new UserError(
    `No Service in namespace ${namespace} has a ClusterIP and the labels ${DNS_SERVICE_LABELS}. ` +
      'Install the chart, correct --namespace, or give --nameserver the IP of a DNS server that has the records.',
  );
}

/** A nameserver on the host's loopback is reachable only from a pod in the host's network. */
export async function readHostResolver(chosenFile: string | undefined, hostNetwork: boolean): Promise<ResolvConf> {
  for (const file of chosenFile === undefined ? HOST_FILES : [chosenFile]) {
    const text = await readSmallFile(file).catch((error: unknown) => {
      if (chosenFile === undefined) return '';
      throw new UserError(`--resolv-conf ${quote(file)} cannot be used: ${messageOf(error)}.`);
    });
    const conf = parseResolvConf(text);
    const nameservers = conf.nameservers.filter((address) => hostNetwork || !isLoopback(address));
    if (nameservers.length > 0) return { ...conf, nameservers };
  }
  return parseResolvConf('');
}
