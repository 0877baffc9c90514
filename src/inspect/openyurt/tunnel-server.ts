// Where yurt-tunnel-server listens, as its flags tell.
import type { V1Container, V1ServicePort } from '@kubernetes/client-node';
import { parsePort } from '../../lib/addresses.ts';
import { flagValue } from '../pods/command-line.ts';
import type { Program, Workload } from '../pods/programs.ts';
import { expandedShellWords } from '../pods/variables.ts';
import { findYurt } from './openyurt.ts';

/** A number is undefined where its flag names a variable whose value the pod spec does not hold. */
export interface TunnelServer extends Program {
  readonly securePort: number | undefined;
  readonly insecurePort: number | undefined;
  /** Each agent connects to this many servers. */
  readonly serverCount: number | undefined;
  readonly secureOnLoopback: boolean;
  readonly insecureOnLoopback: boolean;
}

export function findTunnelServer(workloads: readonly Workload[]): TunnelServer | undefined {
  const program = findYurt('server', workloads);
  if (!program) return undefined;
  const args = expandedShellWords(program.container);
  const flag = (name: string, fallback: string): string => flagValue({ args }, name) ?? fallback;
  const isLoopback = (address: string): boolean => /^(127\.|::1$|localhost$)/.test(address);
  return {
    ...program,
    securePort: parsePort(flag('secure-port', '10263')),
    insecurePort: parsePort(flag('insecure-port', '10264')),
    serverCount: Number(flag('server-count', '1')) || undefined,
    secureOnLoopback: isLoopback(flag('bind-address', '0.0.0.0')),
    insecureOnLoopback: isLoopback(flag('insecure-bind-address', '127.0.0.1')),
  };
}

/** The number of the container's port that a Service's port leads to. Undefined for a name that it lacks. */
export function targetOf({ port, targetPort = port }: V1ServicePort, container: V1Container): number | undefined {
  if (typeof targetPort === 'number') return targetPort;
  return container.ports?.find(({ name }) => name === targetPort)?.containerPort;
}
