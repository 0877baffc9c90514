// OpenYurt's own DNS controller: a switch of yurt-tunnel-server, or for Raven one of yurt-manager's controllers.
import { splitList } from '../../lib/text.ts';
import type { ProfileName } from '../../plan/profiles.ts';
import { flagUses, shellWords } from '../pods/command-line.ts';
import type { Program, Workload } from '../pods/programs.ts';
import { findYurt, isSwitchedOff } from './openyurt.ts';

const TUNNEL_SWITCH = 'enable-dns-controller';
/** "gatewaydns" is its older name. */
const RAVEN_CONTROLLER = /^-?(gateway-dns-controller|gatewaydns)$/;

export function findEnabledBuiltIn(profile: ProfileName, workloads: readonly Workload[]): Program | undefined {
  const program = findYurt(profile === 'raven' ? 'manager' : 'server', workloads);
  if (!program) return undefined;
  if (profile !== 'raven') return isSwitchedOff(program.container, TUNNEL_SWITCH) ? undefined : program;
  const names = controllersOf(program);
  // The first mention decides.
  const mention = names.find((name) => RAVEN_CONTROLLER.test(name));
  const isOn = mention === undefined ? names.includes('*') : !mention.startsWith('-');
  return isOn ? program : undefined;
}

/** The flags that turn it off, and leave yurt-manager's other controllers as they are. */
export function flagsToTurnOff(profile: ProfileName, program: Program): Record<string, string> {
  if (profile !== 'raven') return { [TUNNEL_SWITCH]: 'false' };
  const others = controllersOf(program).filter((name) => !RAVEN_CONTROLLER.test(name));
  return { controllers: ['-gateway-dns-controller', ...others].join() };
}

function controllersOf({ container }: Program): string[] {
  const names = flagUses({ args: shellWords(container) }, 'controllers').flatMap(({ value }) => splitList(value));
  return names.length > 0 ? names : ['*'];
}
