// What the control-plane host knows of names: its resolver's files, and what nameservers answer it.
import { Resolver } from 'node:dns/promises';
import { hostname } from 'node:os';
import type { V1Pod } from '@kubernetes/client-node';
import { isLoopback, validAddresses } from '../../../lib/addresses.ts';
import { codeOf } from '../../../lib/errors.ts';
import { domainOf, isHostName, normalizeName } from '../../../lib/names.ts';
import { readLimitedFile } from '../../../lib/read-file.ts';
import { decodeText } from '../../../lib/text.ts';
import { usingFile } from '../causes.ts';
import { parseResolvConf, type ResolvConf, wordsOfLines } from '../manifest/resolver.ts';
import type { Wiring } from '../manifest/wiring.ts';
import { MAX_KIB } from '../yaml/parse.ts';

/** The second lists the servers behind systemd-resolved's stub, 127.0.0.53. */
const RESOLVER_FILES = ['/etc/resolv.conf', '/run/systemd/resolve/resolv.conf'];
export const HOSTS_FILE = '/etc/hosts';
const MAX_HOSTS_KIB = 16 * 1024;
const QUERY_TIMEOUT_MS = 1_000;

export interface HostsEntry {
  readonly name: string;
  readonly address: string;
}

export type Resolve = (name: string) => Promise<readonly string[]>;

/** Go's resolver asks the next nameserver after any answer but addresses or `unknown`. */
type Answer = readonly string[] | 'unknown' | 'failed' | 'refused' | 'silent';

/** A nameserver on the host's loopback is reachable only from a pod in the host's network. */
export async function readResolvConf(chosenFile: string | undefined, hostNetwork: boolean): Promise<ResolvConf> {
  const texts =
    chosenFile === undefined
      ? RESOLVER_FILES.map((file) => readIfPossible(file, MAX_KIB))
      : [await usingFile('--resolv-conf', chosenFile, () => decodeText(readLimitedFile(chosenFile, MAX_KIB)))];
  const confs = texts.map(parseResolvConf).map((conf) => ({
    ...conf,
    nameservers: conf.nameservers.filter((address) => hostNetwork || !isLoopback(address)),
  }));
  return confs.find(({ nameservers }) => nameservers.length > 0) ?? confs[0] ?? parseResolvConf('');
}

/** The pod's /etc/hosts: its hostAliases, and in the host's network the host's own file too. */
export function readHostsOfPod({ spec }: V1Pod, path: string = HOSTS_FILE): HostsEntry[] {
  const lines = spec?.hostNetwork ? wordsOfLines(readIfPossible(path, MAX_HOSTS_KIB)) : [];
  const aliases = (spec?.hostAliases ?? []).map(({ ip, hostnames }) => [ip, ...(hostnames ?? [])]);
  return [...lines, ...aliases].flatMap(([ip, ...names]) =>
    validAddresses([ip]).flatMap((address) => names.map((name) => ({ name: normalizeName(name), address }))),
  );
}

export function ownName(): string {
  const name = normalizeName(hostname());
  return isHostName(name) ? name : 'localhost';
}

/** Those of the addresses at which no DNS server answers a query from this host. */
export async function silentNameservers(addresses: readonly string[]): Promise<string[]> {
  // The host is a node, so our DNS has its name and need not wait for another server.
  const answers = await Promise.all(addresses.map((address) => ask(address, ownName())));
  return addresses.filter((_, index) => answers[index] === 'silent');
}

/** Ours refuses no name, while a site's DNS may refuse those outside its zones. */
export async function takesQueries(nameserver: string): Promise<boolean> {
  const answer = await ask(nameserver, ownName());
  return answer !== 'silent' && answer !== 'refused';
}

export async function lookUpAt(nameserver: string, name: string): Promise<readonly string[]> {
  const answer = await ask(nameserver, name);
  return typeof answer === 'string' ? [] : answer;
}

/** Looks names up in DNS as Go's resolver does, in a pod with this wiring. */
export function resolverWith(pod: Wiring, host: ResolvConf): Resolve {
  const merged = (key: keyof ResolvConf): string[] => [
    ...(pod.dnsPolicy === 'None' ? [] : host[key]),
    ...(pod[key] ?? []),
  ];
  const nameservers = validAddresses(merged('nameservers'));
  const searches = merged('searches');
  const ndots = Number(/.*ndots:(\d+)/.exec(merged('options').join())?.[1] ?? 1);
  // Silence costs seconds, so it is remembered. It holds for one domain, since a site's DNS may serve only its own.
  const silent = new Set<string>();
  // With no search domain, Go searches that of the host's own name.
  const domains = searches.length > 0 ? searches : [domainOf(ownName())].filter(Boolean);
  return async (name) => {
    const searched = domains.map((domain) => normalizeName(`${name}.${domain}`));
    for (const candidate of name.split('.').length > ndots ? [name, ...searched] : [...searched, name]) {
      for (const nameserver of nameservers) {
        const key = `${nameserver} ${domainOf(candidate)}`;
        const answer = silent.has(key) ? 'silent' : await ask(nameserver, candidate);
        if (answer === 'silent') silent.add(key);
        if (typeof answer !== 'string') return answer;
        if (answer === 'unknown') break;
      }
    }
    return [];
  };
}

async function ask(nameserver: string, name: string): Promise<Answer> {
  if (!isHostName(name)) return 'unknown';
  const resolver = new Resolver({ timeout: QUERY_TIMEOUT_MS, tries: 2 });
  resolver.setServers([nameserver]);
  const results = await Promise.allSettled([resolver.resolve4(name), resolver.resolve6(name)]);
  const addresses = results.flatMap((result) => (result.status === 'fulfilled' ? result.value : []));
  if (addresses.length > 0) return validAddresses(addresses);
  const code = results[0].status === 'rejected' ? codeOf(results[0].reason) : undefined;
  if (code === 'ENOTFOUND' || code === 'ENODATA') return 'unknown';
  if (code === 'EREFUSED') return 'refused';
  // The host resolver answers SERVFAIL for every name that it has no record for.
  return code === 'ESERVFAIL' ? 'failed' : 'silent';
}

function readIfPossible(file: string, maxKiB: number): string {
  try {
    return decodeText(readLimitedFile(file, maxKiB));
  } catch {
    return '';
  }
}
