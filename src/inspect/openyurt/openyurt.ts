// OpenYurt's own programs, as far as their pods tell.
import type { V1Container, V1Service } from '@kubernetes/client-node';
import { PROFILES, type ProfileName } from '../../plan/profiles.ts';
import { flagUses } from '../pods/command-line.ts';
import { findPrograms, isScaledToZero, type Program, type Workload } from '../pods/programs.ts';
import { expandedShellWords } from '../pods/variables.ts';

export const KUBELET_PORT = 10250;
export const READ_ONLY_PORT = 10255;

export { EDGE_LABEL } from '../../plan/snapshot.ts';
export const POOL_LABEL = 'apps.openyurt.io/nodepool';

const PROGRAMS = {
  server: /^yurt-?tunnel-server$/,
  agent: /^yurt-?tunnel-agent$/,
  manager: /^yurt-manager$/,
  raven: /^raven-agent$/,
};

/** One that runs comes before one that is scaled to zero. */
export function findYurt(program: keyof typeof PROGRAMS, workloads: readonly Workload[]): Program | undefined {
  const found = findPrograms(workloads, PROGRAMS[program]);
  return found.find(({ workload }) => !isScaledToZero(workload)) ?? found[0];
}

/** The tunnel that a cluster runs, by the strongest sign. One that has moved to Raven may keep yurt-tunnel's remains. */
export function detectProfile(
  workloads: readonly Workload[],
  services: readonly V1Service[],
  hasRavenConfig: boolean,
): ProfileName | undefined {
  const hasService = (profile: ProfileName): boolean =>
    services.some(({ metadata }) => metadata?.name === PROFILES[profile].tunnelService);
  const server = findYurt('server', workloads);
  if (server && !isScaledToZero(server.workload)) return 'yurt-tunnel';
  if (hasService('raven')) return 'raven';
  if (hasService('yurt-tunnel')) return 'yurt-tunnel';
  return hasRavenConfig || findYurt('raven', workloads) ? 'raven' : undefined;
}

/** Whether a field manager is yurt-tunnel-server or yurt-manager. A Go program's is the name of its binary. */
export function isOpenYurtWriter(manager: string): boolean {
  return manager.startsWith('yurt');
}

/** For a switch that is on by default. Go takes a switch's value only after an equals sign. */
export function isSwitchedOff(container: V1Container, flag: string): boolean {
  const last = flagUses({ args: expandedShellWords(container) }, flag).at(-1);
  return last?.words.length === 1 && /^(false|f|0)$/i.test(last.value);
}
