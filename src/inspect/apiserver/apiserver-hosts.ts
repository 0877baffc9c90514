// The host names that kube-apiserver looks up for its own needs, such as etcd's.
import type { V1Container, V1Pod } from '@kubernetes/client-node';
import { isHostName, normalizeName } from '../../lib/names.ts';
import { flagUses, shellWords } from '../pods/command-line.ts';

const ETCD_FLAGS = ['etcd-servers', 'etcd-servers-overrides'];
/** In characters. A pod of 1 MiB could otherwise expand to gigabytes, by naming one long variable many times. */
const MAX_EXPANSION = 100_000;
const URL_HOST = /(?<!unixs?):\/\/(?:[^\s/@]*@)?([\w.-]+)/g;

/** Those of etcd, of every URL in a flag, and of its proxy. In lower case, with no repeats and no IP addresses. */
export function hostsInFlags(container: V1Container): string[] {
  const proxies = (container.env ?? []).filter(({ name }) => /^https?_proxy$/i.test(name));
  return hostNames([
    ...etcdHosts(container),
    ...expandedWords(container).flatMap(hostsInUrls),
    ...proxies.flatMap(({ value }) => hostOf(value ?? '')),
  ]);
}

export function etcdHosts(container: V1Container): string[] {
  const args = expandedWords(container);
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
  return listed.length > 0 ? listed : hostNames([spec?.nodeName?.split('.').slice(1).join('.') ?? '']);
}

/** The scheme is optional for an etcd server and for a proxy. */
function hostOf(endpoint: string): string[] {
  return hostsInUrls(endpoint.includes('://') || /^unixs?:/.test(endpoint) ? endpoint : `://${endpoint}`);
}

function hostsInUrls(text: string): string[] {
  return Array.from(text.matchAll(URL_HOST), ([, host = '']) => host);
}

/** Fills in the container's variables, as the kubelet does for `$(NAME)` and a shell for `$NAME`. */
function expandedWords(container: V1Container): string[] {
  const values = new Map(container.env?.map(({ name, value }) => [name, value]));
  let room = MAX_EXPANSION;
  const valueOf = (reference: string, name: string): string => {
    const value = values.get(name) ?? reference;
    room -= value.length;
    return room < 0 ? reference : value;
  };
  return shellWords(container).map((word) => word.replace(/\$[({]?(\w+)[)}]?/g, valueOf));
}

function hostNames(texts: readonly string[]): string[] {
  return [...new Set(texts.map(normalizeName).filter(isHostName))];
}
