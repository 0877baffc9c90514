import { type Corefile, isInZone, plainKeys, rootServers, type ServerBlock } from '../../inspect/coredns/corefile.ts';
import { UserError } from '../../lib/errors.ts';

/** The server of the root zone, and those on the same port whose zone has a node's name. */
export function serversOfNodes(corefile: Corefile, names: readonly string[]): ServerBlock[] {
  const isOnLoopback = ({ plugins }: ServerBlock): boolean =>
    plugins.some(({ name, args }) => name === 'bind' && args.join() === '127.0.0.1');
  const roots = rootServers(corefile);
  const ports = (roots.length > 1 ? roots.filter((server) => !isOnLoopback(server)) : roots)
    .flatMap(plainKeys)
    .flatMap(({ zone, port }) => (zone === '.' ? [port] : []));
  const port = ports.includes('53') ? '53' : ports[0];
  if (roots.length === 0) throw new UserError('its Corefile has no server block for the zone "."');
  if (port !== '53' && new Set(ports).size !== 1) {
    throw new UserError('its Corefile has several server blocks for the zone ".", and none on port 53');
  }
  const hasNode = (zone: string): boolean => zone === '.' || names.some((name) => isInZone(name, zone));
  return corefile.servers.filter((server) => plainKeys(server).some((key) => key.port === port && hasNode(key.zone)));
}
