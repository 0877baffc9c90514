// Whether kube-apiserver's nameserver is one that only something in the cluster can serve.
import type { V1Container, V1Pod } from '@kubernetes/client-node';
import { validAddresses } from '../../lib/addresses.ts';
import { splitList } from '../../lib/text.ts';
import { isInRanges } from '../address-ranges.ts';
import { flagValue } from '../pods/command-line.ts';

/** What kube-apiserver uses where --service-cluster-ip-range is not given. */
const DEFAULT_SERVICE_RANGE = '10.0.0.0/24';
/** Loopback, apart from 127.0.0.x and 127.0.1.x, where systemd-resolved and dnsmasq listen. */
const HOST_RESOLVER_RANGE = /^127\.(?!0\.[01]\.)/;

/** The pod's first nameserver, if that is a ClusterIP or a host resolver's address. */
export function clusterNameserver({ spec }: V1Pod, container: V1Container): string | undefined {
  const [address] = spec?.dnsPolicy === 'None' ? validAddresses(spec.dnsConfig?.nameservers?.slice(0, 1) ?? []) : [];
  return address && (HOST_RESOLVER_RANGE.test(address) || isInServiceRange(address, container)) ? address : undefined;
}

export function isInServiceRange(address: string, container: V1Container): boolean {
  const ranges = splitList(flagValue(container, 'service-cluster-ip-range') ?? DEFAULT_SERVICE_RANGE);
  // One range for each family.
  return isInRanges(address, ranges.slice(0, 2));
}
