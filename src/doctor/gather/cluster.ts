// The evidence that plain reads give. It calls no kubelet and asks no DNS server.
import type { Given } from '../../config/flags.ts';
import type { Settings } from '../../config/settings.ts';
import { findDnsServers, servesRecords } from '../../inspect/coredns/dns-servers.ts';
import { type Installation, layeredSettings, namesNoTunnel, withoutOtherInstalls } from '../../inspect/installation.ts';
import { detectProfile, findYurt } from '../../inspect/openyurt/openyurt.ts';
import { gatewayFacts } from '../../inspect/openyurt/raven.ts';
import { isOfChart } from '../../inspect/pods/programs.ts';
import { CONFIG_MAPS, GATEWAYS, SERVICES } from '../../kube/resources.ts';
import { PROFILES } from '../../plan/profiles.ts';
import type { ClusterFacts } from '../evidence/evidence.ts';
import type { NodeChoice } from '../evidence/nodes.ts';
import { findApiServers } from './apiservers.ts';
import { readDnsConfigMaps, readPods, readTunnelEndpoints, readWorkloads } from './objects.ts';
import { readPlanState } from './plan-state.ts';
import type { Reader } from './reader.ts';

export type Pending<T> = { [Key in keyof T]: Promise<T[Key]> };

/** The user's settings, over the installed controller's. With neither, the profile is that of the cluster's tunnel. */
export async function findSettings(
  reader: Reader,
  given: Given,
  installed: Installation | undefined,
): Promise<Settings> {
  const settings = layeredSettings(given, installed);
  if (installed || !namesNoTunnel(given)) return settings;
  // What cannot be read is no sign of either tunnel.
  const [workloads, services, ravenConfigs] = await Promise.all([
    readWorkloads(reader, settings.namespace).catch(() => []),
    reader.list(SERVICES, { namespace: settings.namespace }).catch(() => []),
    reader.list(CONFIG_MAPS, { name: PROFILES.raven.tunnelConfig }).catch(() => []),
  ]);
  const profile = detectProfile(workloads, services, ravenConfigs.length > 0) ?? settings.profile;
  return layeredSettings({ ...given, flags: { ...given.flags, profile: [profile] } }, undefined);
}

/** Everything starts at once, and waits only for what it is made from. Pass the result to `settleAll`. */
export function readCluster(
  reader: Reader,
  settings: Settings,
  installed: Installation | undefined,
  choice: NodeChoice,
  leaderSeen: Promise<unknown>,
): Pending<ClusterFacts> {
  const { namespace, profile } = settings;
  const workloads = readWorkloads(reader, namespace).then((all) => withoutOtherInstalls(all, installed));
  const services = reader.list(SERVICES, { namespace });
  const state = readPlanState(reader, settings, choice, leaderSeen);
  const dnsConfigMaps = workloads.then((all) => readDnsConfigMaps(reader, namespace, all));
  const dnsServers = Promise.all([workloads, dnsConfigMaps]).then(([all, data]) => findDnsServers(all, data, settings));
  const withPods = Promise.all([workloads, dnsServers]).then(([all, servers]) => {
    const programs = [installed, findYurt('server', all), ...servers.filter(servesRecords)];
    return [...all.filter(isOfChart), ...programs.flatMap((program) => program?.workload ?? [])];
  });
  const nodes = state.then(({ allNodes }) => allNodes).catch(() => []);
  return {
    workloads,
    services,
    state,
    dnsServers,
    pods: withPods.then((found) => readPods(reader, found)),
    dnsConfigMaps,
    systemServices: namespace === 'kube-system' ? services : reader.list(SERVICES, { namespace: 'kube-system' }),
    serviceNames: reader
      .map(SERVICES, {}, ({ metadata }) => `${metadata?.name}.${metadata?.namespace}`)
      .then((names) => new Set(names)),
    tunnelService: reader.get(SERVICES, { namespace, name: settings.tunnelService }),
    tunnelEndpoints: readTunnelEndpoints(reader, settings),
    gateways: profile === 'raven' ? reader.map(GATEWAYS, {}, gatewayFacts) : Promise.resolve([]),
    ravenConfigs: profile === 'raven' ? reader.list(CONFIG_MAPS, { name: settings.tunnelConfig }) : Promise.resolve([]),
    apiServers: nodes.then((found) => findApiServers(reader, found)),
  };
}
