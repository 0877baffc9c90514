// OpenYurt's own programs, as far as their pods tell.
import type { V1Container } from '@kubernetes/client-node';
import { flagUses } from './command-line.ts';
import { findPrograms, type Program, type Workload } from './programs.ts';

export const KUBELET_PORT = 10250;

const PROGRAMS = { server: /^yurt-?tunnel-server$/, agent: /^yurt-?tunnel-agent$/, manager: /^yurt-manager$/ };

export function findYurt(program: keyof typeof PROGRAMS, workloads: readonly Workload[]): Program | undefined {
  return findPrograms(workloads, PROGRAMS[program])[0];
}

/** Whether a field manager is OpenYurt's. A Go program's is the name of its binary. */
export function isBuiltIn(manager: string): boolean {
  return /^(yurt|raven)/.test(manager);
}

/** For a switch that is on by default. Go takes a switch's value only after an equals sign. */
export function isSwitchedOff(container: V1Container, flag: string): boolean {
  const last = flagUses(container, flag).at(-1);
  return last?.words.length === 1 && /^(false|f|0)$/i.test(last.value);
}
