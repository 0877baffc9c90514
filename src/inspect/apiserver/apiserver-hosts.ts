// The host names that kube-apiserver looks up for its own needs, such as etcd's.
import type { V1Container, V1Pod } from '@kubernetes/client-node';
import { domainOf, isHostName, normalizeName } from '../../lib/names.ts';
import { flagUses } from '../pods/command-line.ts';
import { expandedShellWords } from '../pods/variables.ts';

const ETCD_FLAGS = ['etcd-servers', 'etcd-servers-overrides'];
const URL_HOST = /(?<!unixs?):\/\/(?:[^\s/@]*@)?([\w.-]+)/g;

/** Those of etcd, of every URL in a flag, and of its proxy. In lower case, with no repeats and no IP addresses. */
export function hostsInFlags(container: V1Container): string[] {
  const proxies = (container.env ?? []).filter(({ name }) => /^https?_proxy$/i.test(name));
  return hostNames([
    ...etcdHosts(container),
    ...expandedShellWords(container).flatMap(hostsInUrls),
    ...proxies.flatMap(({ value }) => hostOf(value ?? '')),
  ]);
}

export function etcdHosts(container: V1Container): string[] {
  const args = expandedShellWords(container);
  const entries = ETCD_FLAGS.flatMap((flag) => flagUses({ args }, flag)).flatMap(({ value }) => value.split(/[,;]/));
  // An override is `group/resource#server;server`.
  return hostNames(entries.flatMap((entry) => hostOf(entry.slice(entry.indexOf('#') + 1))));
}

export function hostsOfUrls(urls: readonly string[]): string[] {
  return hostNames(urls.flatMap(hostsInUrls));
}

/** The domains that the pod's resolver may append to a name. Whoever owns `etcd-1.DOMAIN` can answer for `etcd-1`. */
export function searchDomains({ spec }: V1Pod): string[] {
  const listed = hostNames(spec?.dnsConfig?.searches ?? []);
  // With none, Go searches the domain of the host's own name.
  return listed.length > 0 ? listed : hostNames([domainOf(spec?.nodeName ?? '')]);
}

/** The scheme is optional for an etcd server and for a proxy. */
function hostOf(endpoint: string): string[] {
  return hostsInUrls(endpoint.includes('://') || /^unixs?:/.test(endpoint) ? endpoint : `://${endpoint}`);
}

function hostsInUrls(text: string): string[] {
  return Array.from(text.matchAll(URL_HOST), ([, host = '']) => host);
}

function hostNames(texts: readonly string[]): string[] {
  return [...new Set(texts.map(normalizeName).filter(isHostName))];
}
