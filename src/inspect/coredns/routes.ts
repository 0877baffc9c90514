// Which server block gets the query for each name.
import { groupBy } from '../../lib/collections.ts';
import { isHostName } from '../../lib/names.ts';
import { argsOf, plainKeys } from './corefile.ts';
import type { LoadedServer } from './corefile-imports.ts';
import { ALWAYS, NEVER, viewFilter } from './view.ts';

/** A zone of a server block, and the published names that it gets from some clients or all. */
export interface Route extends LoadedServer {
  readonly zone: string;
  readonly view: string | undefined;
  readonly names: string[];
}

/** CoreDNS tries the longest zone first, and its blocks in order. With no names yet, only the root counts. */
export function routesOf(
  servers: readonly LoadedServer[],
  port: string | undefined,
  names: readonly string[],
): Route[] {
  const routes = servers.flatMap((server) => {
    const [view] = argsOf(server.plugins, 'view').flat();
    const letsIn = viewFilter(server.plugins);
    const keys = plainKeys(server).filter((key) => key.port === port);
    return keys.map(({ zone }) => ({ ...server, zone, view, letsIn, names: [] as string[] }));
  });
  if (names.length === 0) return routes.filter(({ zone, view }) => zone === '.' && view === undefined);

  const byZone = groupBy(routes, ({ zone }) => zone);
  for (const name of names.filter(isHostName)) {
    const zones = name.split('.').map((_, index, labels) => `${labels.slice(index).join('.')}.`);
    for (const route of [...zones, '.'].flatMap((zone) => byZone.get(zone) ?? [])) {
      const letsIn = route.letsIn(name);
      if (letsIn !== NEVER) route.names.push(name);
      if (letsIn === ALWAYS) break;
    }
  }
  return routes.filter((route) => route.names.length > 0);
}
