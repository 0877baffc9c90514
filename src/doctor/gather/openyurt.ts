// Which tunnel the cluster runs, and Raven's objects.
import type { V1ConfigMap, V1Service } from '@kubernetes/client-node';
import { detectProfile } from '../../inspect/openyurt/openyurt.ts';
import { type GatewayFacts, gatewayFacts } from '../../inspect/openyurt/raven.ts';
import type { Workload } from '../../inspect/pods/programs.ts';
import { CONFIG_MAPS, GATEWAYS } from '../../kube/resources.ts';
import { PROFILES, type ProfileName } from '../../plan/profiles.ts';
import { Reader } from './reader.ts';

/** What cannot be read is no sign of either tunnel. */
export async function readProfile(
  reader: Reader,
  workloads: Promise<readonly Workload[]>,
  services: Promise<readonly V1Service[]>,
): Promise<ProfileName | undefined> {
  const [programs, ownServices, ravenConfigs] = await Promise.all([
    workloads.catch(() => []),
    services.catch(() => []),
    readRavenConfigs(reader, PROFILES.raven.tunnelConfig).catch(() => []),
  ]);
  return detectProfile(programs, ownServices, ravenConfigs.length > 0);
}

/** In every namespace, since it is often put in the wrong one. */
export function readRavenConfigs(reader: Reader, name: string): Promise<V1ConfigMap[]> {
  return reader.list(CONFIG_MAPS, { name });
}

export function readGateways(reader: Reader): Promise<GatewayFacts[]> {
  return reader.map(GATEWAYS, {}, gatewayFacts);
}
