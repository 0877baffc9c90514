// Decides kube-apiserver's resolv.conf: our DNS first, and behind it whatever the pod could resolve before.
import { validAddresses } from '../../../lib/addresses.ts';
import { isObjectName, normalizeName } from '../../../lib/names.ts';
import { MAX_NAMESERVERS, nonEmpty, type Wiring } from './wiring.ts';

/** The kubelet refuses a pod with more, where it is older than 1.26. */
export const MAX_SEARCHES = 6;
export const MAX_SEARCHES_LENGTH = 256;
/** `rotate` would send some lookups past our DNS. We set the other two. */
const REPLACED_OPTION = /^(rotate|ndots|timeout)(:|$)/;
/** What each lookup loses while our DNS is down. The default is 5 s. */
const TIMEOUT_OPTION = 'timeout:2';
/** Asks for a node's name as it is, before any search domain. With none listed, Go searches the host's own. */
const NAME_FIRST_OPTION = 'ndots:0';

export interface ResolvConf {
  readonly nameservers: readonly string[];
  readonly searches: readonly string[];
  readonly options: readonly string[];
}

export interface ResolverChoice {
  readonly nameserver: string;
  /** Nameservers to leave out, such as the DNS that we replace. */
  readonly obsolete: readonly string[];
  readonly host: ResolvConf;
  readonly clusterDomain: string;
}

export interface ResolverPlan {
  readonly resolver: Wiring;
  /** Those for which there is no room. */
  readonly surplusNameservers: readonly string[];
  readonly droppedSearches: Readonly<Record<'cluster' | 'invalid' | 'surplus', readonly string[]>>;
}

/** For resolv.conf and hosts files. Comments are left out. */
export function wordsOfLines(text: string): string[][] {
  return text.split('\n').map((line) => line.replace(/[#;].*/s, '').match(/\S+/g) ?? []);
}

export function parseResolvConf(text: string): ResolvConf {
  const lines = wordsOfLines(text);
  const valuesOf = (...keywords: string[]): string[][] =>
    lines.filter(([keyword = '']) => keywords.includes(keyword)).map((line) => line.slice(1));
  return {
    nameservers: validAddresses(valuesOf('nameserver').map(([address]) => address)),
    searches: valuesOf('search', 'domain').at(-1) ?? [],
    options: valuesOf('options').flat(),
  };
}

export function planResolver(existing: Wiring, choice: ResolverChoice): ResolverPlan {
  const { nameserver, obsolete, host, clusterDomain } = choice;
  const inherited = existing.dnsPolicy === 'None' ? undefined : host;
  const fallbacks = [...validAddresses(existing.nameservers ?? []), ...host.nameservers];
  const nameservers = [...new Set([nameserver, ...fallbacks.filter((address) => !obsolete.includes(address))])];
  const { searches, droppedSearches } = planSearches(existing.searches ?? [], inherited?.searches ?? [], clusterDomain);
  const options = [...new Set([...(existing.options ?? []), ...(inherited?.options ?? [])])];
  return {
    resolver: {
      dnsPolicy: 'None',
      nameservers: nameservers.slice(0, MAX_NAMESERVERS),
      searches: nonEmpty(searches),
      options: [...options.filter((option) => !REPLACED_OPTION.test(option)), NAME_FIRST_OPTION, TIMEOUT_OPTION],
    },
    surplusNameservers: nameservers.slice(MAX_NAMESERVERS),
    droppedSearches,
  };
}

/** The host's domains stay where they can, since etcd may be known by a short name. */
function planSearches(
  own: readonly string[],
  hosts: readonly string[],
  clusterDomain: string,
): { searches: string[]; droppedSearches: ResolverPlan['droppedSearches'] } {
  const searches: string[] = [];
  const droppedSearches = { cluster: [] as string[], invalid: [] as string[], surplus: [] as string[] };
  // "search ." says that there are none.
  for (const domain of new Set([...own, ...hosts.map(normalizeName).filter(Boolean)])) {
    const fits = searches.length < MAX_SEARCHES && [...searches, domain].join(' ').length <= MAX_SEARCHES_LENGTH;
    if (`.${normalizeName(domain)}`.endsWith(`.${clusterDomain}`)) droppedSearches.cluster.push(domain);
    else if (own.includes(domain)) searches.push(domain);
    else if (!isObjectName(domain)) droppedSearches.invalid.push(domain);
    else (fits ? searches : droppedSearches.surplus).push(domain);
  }
  return { searches, droppedSearches };
}
