import type { Selector } from '../lib/selector.ts';
import { PROFILES, type ProfileName } from './profiles.ts';

export interface HostAlias {
  readonly address: string;
  readonly names: readonly string[];
}

/** The settings that affect the plan. Each is named after its flag. */
export interface PlanSettings {
  readonly namespace: string;
  readonly profile: ProfileName;
  readonly recordsConfigmap: string;
  readonly recordsKey: string;
  readonly tunnelService: string;
  readonly tunnelConfig: string;
  readonly tunnelAddress: 'cluster-ip' | 'load-balancer' | readonly string[];
  readonly edgeSelector: Selector;
  readonly nodeAddressTypes: readonly string[];
  readonly hostnameAliases: 'safe' | 'all' | 'none';
  readonly clusterDomain: string;
  /** For each use of the flag, its names and `*.domain` patterns. */
  readonly protectedNames: readonly (readonly string[])[];
  readonly discoverProtectedNames: boolean;
  readonly hostAlias: readonly HostAlias[];
  readonly syncPorts: boolean;
  readonly securePort: number;
  readonly insecurePort: number;
}

export function syncsPorts(settings: PlanSettings): boolean {
  return settings.syncPorts && PROFILES[settings.profile].ownsPorts;
}
