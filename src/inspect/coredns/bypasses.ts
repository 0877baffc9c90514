// Finds what gets the query for a node's name before it reaches the records in the cluster's CoreDNS.
import type { V1Service } from '@kubernetes/client-node';
import { PRODUCT } from '../../lib/product.ts';
import { limitMatching } from '../../lib/regexp.ts';
import { capped, quote } from '../../lib/text.ts';
import { serviceFacts } from '../../plan/snapshot.ts';
import { type ConfigMapData, type ConfigMapKey, filesIn, isKeyAt, mountedConfigMaps } from '../pods/mounts.ts';
import { findPrograms, isOurs, isScaledToZero, type Program, titleOf, type Workload } from '../pods/programs.ts';
import { chooseClusterDns, coreDnsContainer, corefileOf } from './coredns.ts';
import { argsOf, type Directive, isInZone, plainKeys, upstreamsOf } from './corefile.ts';
import { type LoadedServer, loadServers } from './corefile-imports.ts';
import { servicesOf } from './dns-servers.ts';
import { rewrittenNames } from './rewrite.ts';
import { type Route, routesOf } from './routes.ts';

const NODE_LOCAL_DNS = /node-cache$|^node-?local-?dns$/;
/** node-local-dns makes its Corefile from this template, and puts the cluster DNS's address in for the placeholder. */
const NODE_LOCAL_TEMPLATE = '/etc/coredns/Corefile.base';
const CLUSTER_DNS_PLACEHOLDER = '__PILLAR__CLUSTER__DNS__';
const CACHE_FIX =
  'Give the pods that need node names the DNS Service of the chart as their nameserver (docs/install.md). Or have ' +
  "that block forward to the cluster's DNS, unless the cluster's DNS forwards to node-local-dns: that would loop.";

interface NamespaceObjects {
  readonly workloads: readonly Workload[];
  readonly services: readonly V1Service[];
  /** Those that `bypassConfigMaps` names. */
  readonly configMaps: ConfigMapData;
}

interface Bypass {
  /** The CoreDNS itself, or a cache in front of it. */
  readonly workload: Workload;
  readonly cause: string;
  readonly fix: string;
}

export function bypassConfigMaps(dns: Workload, workloads: readonly Workload[]): string[] {
  const caches = cachesInFrontOf(dns, workloads).map(({ workload }) => workload);
  return [...new Set([dns, ...caches].flatMap(({ pod }) => mountedConfigMaps(pod)))];
}

/** Empty where `dns` does not serve the records at all. `setup` is the command that wires it. */
export function findBypasses(
  dns: Workload,
  { workloads, services, configMaps }: NamespaceObjects,
  records: ConfigMapKey,
  names: readonly string[],
  setup = `${PRODUCT} setup coredns`,
): Bypass[] {
  const container = coreDnsContainer(dns.pod);
  if (!container) return [];
  const program = { workload: dns, container };
  const servers = serversOf(program, configMaps);
  const wired = servers.find((server) => recordsPath(program, server, records));
  const path = wired && recordsPath(program, wired, records);
  if (!wired || !path) return [];

  const targets = [dns, ...workloads.filter(isOurs)]
    .flatMap((workload) => servicesOf({ workload }, services))
    .flatMap((service) => serviceFacts(service).clusterAddresses);
  const inServers = (owner: Program, routes: Route[], fix: (route: Route) => string): Bypass[] =>
    routes.flatMap((route) =>
      recordsPath(owner, route, records) || forwardsTo(route, [CLUSTER_DNS_PLACEHOLDER, ...targets])
        ? [...rewriteBypasses(owner.workload, route), ...templateBypasses(owner.workload, route)]
        : { workload: owner.workload, cause: cause(owner.workload, route), fix: fix(route) },
    );

  const found = limitMatching(() => [
    ...inServers(program, routesOf(servers, plainKeys(wired)[0]?.port, names), (route) =>
      zoneFix(route, path, route.file === wired.file, setup),
    ),
    ...cachesInFrontOf(dns, workloads).flatMap((cache) =>
      inServers(cache, routesOf(serversOf(cache, configMaps), '53', names), () => CACHE_FIX),
    ),
  ]);
  return found ?? [unchecked(dns)];
}

function cachesInFrontOf(dns: Workload, workloads: readonly Workload[]): Program[] {
  if (!chooseClusterDns(workloads).map(titleOf).includes(titleOf(dns))) return [];
  return findPrograms(workloads, NODE_LOCAL_DNS).filter(({ workload }) => !isScaledToZero(workload));
}

function serversOf(program: Program, configMaps: ConfigMapData): LoadedServer[] {
  const main = corefileOf(program, configMaps) ?? corefileOf(program, configMaps, NODE_LOCAL_TEMPLATE);
  return main ? loadServers(main, filesIn(program.workload.pod, program.container, configMaps)) : [];
}

/** The file from which this block reads the records, if it does. */
function recordsPath(program: Program, { plugins }: LoadedServer, key: ConfigMapKey): string | undefined {
  const [path] = argsOf(plugins, 'hosts')[0] ?? [];
  return path && isKeyAt(program.workload.pod, program.container, path, key) ? path : undefined;
}

function forwardsTo({ plugins }: Route, targets: readonly string[]): boolean {
  const upstreams = upstreamsOf(plugins);
  return upstreams.length > 0 && upstreams.every((upstream) => targets.includes(upstream));
}

function rewriteBypasses(dns: Workload, { plugins, names }: Route): Bypass[] {
  return [...rewrittenNames(plugins, names)].map(([rule, taken]) => ({
    workload: dns,
    cause: `In ${titleOf(dns)}, ${quote(`rewrite ${rule}`)} changes the query for ${listed(taken)} before it reaches the records.`,
    fix: 'Change that rule, so that it leaves out the names of nodes.',
  }));
}

function unchecked(dns: Workload): Bypass {
  return {
    workload: dns,
    cause: `A rewrite or view of ${titleOf(dns)} has a regular expression that takes too long to check.`,
    fix: 'Check by hand that it matches no name of a node.',
  };
}

/** `template CLASS TYPE [ZONE...]` runs before `hosts`, and lets a name pass only with `match` and `fallthrough`. */
function templateBypasses(dns: Workload, route: Route): Bypass[] {
  const takesAll = ({ name, args: [, type = ''], body }: Directive): boolean =>
    name === 'template' &&
    /^(A|ANY)$/.test(type) &&
    !['match', 'fallthrough'].every((option) => body.some((line) => line.name === option));
  return route.plugins.filter(takesAll).flatMap(({ args }) => {
    const zones = args.length > 2 ? args.slice(2) : ['.'];
    const names = route.names.filter((name) => zones.some((zone) => isInZone(name, zone)));
    if (names.length === 0) return [];
    return {
      workload: dns,
      cause: `In ${titleOf(dns)}, ${quote(`template ${args.join(' ')}`)} answers for ${listed(names)} before the records.`,
      fix: 'Give that template "fallthrough", and a "match" that leaves out the names of nodes.',
    };
  });
}

function cause(workload: Workload, { zone, view, file, names }: Route): string {
  const inView = view === undefined ? '' : ` with the view ${quote(view)}`;
  return (
    `${titleOf(workload)} answers for ${listed(names)} without the records, in the server block of ` +
    `${quote(zone.replace(/(?<=.)\.$/, ''))}${inView} (key ${file.key} of ConfigMap ${file.name}).`
  );
}

function zoneFix({ plugins }: Route, path: string, inCorefile: boolean, setup: string): string {
  if (inCorefile) return `Run this again: ${setup}`;
  // A second hosts block would keep CoreDNS from starting.
  return plugins.some(({ name }) => name === 'hosts')
    ? `Move that server block into the Corefile, and run this again: ${setup}`
    : `Copy the hosts block that reads ${quote(path)} from the Corefile into that server block.`;
}

function listed(names: readonly string[]): string {
  return capped(names, 3).join(', ') || 'the names of nodes';
}
