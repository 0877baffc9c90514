import { BlockList, isIPv6 } from 'node:net';
import { canonicalAddress } from '../lib/addresses.ts';

/** A range that is no valid CIDR holds nothing. */
export function isInRanges(address: string, cidrs: readonly string[]): boolean {
  const familyOf = (ip: string): 'ipv4' | 'ipv6' => (isIPv6(ip) ? 'ipv6' : 'ipv4');
  const ranges = new BlockList();
  for (const cidr of cidrs) {
    const [, ip = '', bits] = /^(.+)\/(\d+)$/.exec(cidr) ?? [];
    const network = canonicalAddress(ip);
    if (network && Number(bits) <= (isIPv6(network) ? 128 : 32))
      ranges.addSubnet(network, Number(bits), familyOf(network));
  }
  return ranges.check(address, familyOf(address));
}
