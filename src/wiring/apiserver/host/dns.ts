// What the control-plane host knows of DNS: its resolver's files, and which nameservers answer it.
import { Resolver } from 'node:dns/promises';
import { hostname } from 'node:os';
import { codeOf, messageOf, UserError } from '../../../lib/errors.ts';
import { isHostName, normalizeName } from '../../../lib/names.ts';
import { readLimitedFile } from '../../../lib/read-file.ts';
import { decodeText, quote } from '../../../lib/text.ts';
import { isLoopback, parseResolvConf, type ResolvConf } from '../manifest/resolver.ts';
import { MAX_KIB } from '../yaml/parse.ts';

/** The second lists the servers behind systemd-resolved's stub, 127.0.0.53. */
const HOST_FILES = ['/etc/resolv.conf', '/run/systemd/resolve/resolv.conf'];
const QUERY_TIMEOUT_MS = 1_000;
/** The host resolver answers SERVFAIL for every name that it has no record for. */
const NEGATIVE_ANSWERS: readonly unknown[] = ['ENOTFOUND', 'ENODATA', 'ESERVFAIL'];

/** A nameserver on the host's loopback is reachable only from a pod in the host's network. */
export function readResolvConf(chosenFile: string | undefined, hostNetwork: boolean): ResolvConf {
  const read = (file: string): string => {
    try {
      return decodeText(readLimitedFile(file, MAX_KIB));
    } catch (error) {
      if (chosenFile === undefined) return '';
      throw new UserError(`--resolv-conf ${quote(file)} cannot be used: ${messageOf(error)}.`);
    }
  };
  const confs = (chosenFile === undefined ? HOST_FILES : [chosenFile]).map((file) => {
    const conf = parseResolvConf(read(file));
    return { ...conf, nameservers: conf.nameservers.filter((address) => hostNetwork || !isLoopback(address)) };
  });
  return confs.find(({ nameservers }) => nameservers.length > 0) ?? confs[0] ?? parseResolvConf('');
}

/** Those of the addresses at which no DNS server answers a query from this host. */
export async function silentNameservers(addresses: readonly string[]): Promise<string[]> {
  const answered = await Promise.all(addresses.map(answers));
  return addresses.filter((_, index) => !answered[index]);
}

async function answers(address: string): Promise<boolean> {
  const resolver = new Resolver({ timeout: QUERY_TIMEOUT_MS, tries: 2 });
  resolver.setServers([address]);
  // The host is a node, so our DNS has its name and need not wait for another server.
  const name = normalizeName(hostname());
  return resolver.resolve4(isHostName(name) ? name : 'localhost').then(
    () => true,
    (error: unknown) => NEGATIVE_ANSWERS.includes(codeOf(error)),
  );
}
