// Decides kube-apiserver's resolv.conf: our DNS first, and behind it whatever the pod could resolve before.
import { canonicalAddress, validAddresses } from '../../../lib/addresses.ts';
import { isObjectName, normalizeName } from '../../../lib/names.ts';
import { MAX_NAMESERVERS, nonEmpty, type Wiring } from './wiring.ts';

/** The kubelet refuses a pod with more, where it is older than 1.26. */
const MAX_SEARCHES = 6;
/** `rotate` would send some lookups past our DNS. We set the other two. */
const REPLACED_OPTION = /^(rotate|ndots|timeout)(:|$)/;
/** What each lookup loses while our DNS is down. The default is 5 s. */
const TIMEOUT_OPTION = 'timeout:2';
/** Asks for a node's name as it is, before any search domain. */
const NAME_FIRST_OPTION = 'ndots:0';

export interface ResolvConf {
  readonly nameservers: readonly string[];
  readonly searches: readonly string[];
  readonly options: readonly string[];
}

export interface ResolverChoice {
  readonly nameserver: string;
  readonly host: ResolvConf;
  readonly clusterDomain: string;
}

export function parseResolvConf(text: string): ResolvConf {
  const lines = text.split('\n').map((line) =>
    line
      .replace(/[#;].*/s, '')
      .trim()
      .split(/\s+/),
  );
  const valuesOf = (...keywords: string[]): string[][] =>
    lines.filter(([keyword = '']) => keywords.includes(keyword)).map((line) => line.slice(1));
  return {
    nameservers: validAddresses(valuesOf('nameserver').map(([address]) => address)),
    searches: valuesOf('search', 'domain').at(-1) ?? [],
    options: valuesOf('options').flat(),
  };
}

export function isLoopback(address: string): boolean {
  return address.startsWith('127.') || address === '::1';
}

/** `dropped` are the nameservers for which there is no room. */
export function planResolver(existing: Wiring, choice: ResolverChoice): { resolver: Wiring; dropped: string[] } {
  const { nameserver, host, clusterDomain } = choice;
  const inherited = existing.dnsPolicy === 'None' ? undefined : host;
  const own = (existing.nameservers ?? []).flatMap((address) => canonicalAddress(address) ?? []);
  const nameservers = [...new Set([nameserver, ...own, ...host.nameservers])];
  // The host's domains stay, since etcd may be known by a short name. An invalid one would stop the pod.
  const domains = [
    ...(existing.searches ?? []),
    ...(inherited?.searches.map(normalizeName).filter(isObjectName) ?? []),
  ];
  const searches = [...new Set(domains)].filter((domain) => !`.${normalizeName(domain)}`.endsWith(`.${clusterDomain}`));
  const options = [...new Set([...(existing.options ?? []), ...(inherited?.options ?? [])])];
  return {
    resolver: {
      dnsPolicy: 'None',
      nameservers: nameservers.slice(0, MAX_NAMESERVERS),
      searches: nonEmpty(searches.slice(0, Math.max(MAX_SEARCHES, existing.searches?.length ?? 0))),
      options: [
        ...options.filter((option) => !REPLACED_OPTION.test(option)),
        ...(searches.length > 0 ? [NAME_FIRST_OPTION] : []),
        TIMEOUT_OPTION,
      ],
    },
    dropped: nameservers.slice(MAX_NAMESERVERS),
  };
}
