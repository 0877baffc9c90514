import { badSettings } from '../../inspect/installation.ts';
import { findYurt, isOpenYurtWriter, isSwitchedOff } from '../../inspect/openyurt/openyurt.ts';
import { flagUses, shellWords } from '../../inspect/pods/command-line.ts';
import { type Program, titleOf } from '../../inspect/pods/programs.ts';
import { PRODUCT } from '../../lib/product.ts';
import { quote, splitList } from '../../lib/text.ts';
import { type Evidence, orElse } from '../evidence/evidence.ts';
import { INSTALL, isNotInstalled, restart, startPods } from '../fixes/fixes.ts';
import { setFlagsFix } from '../fixes/set-flags.ts';
import { type Check, type Finding, fail, skip, warn } from './check.ts';

const TUNNEL_SWITCH = 'enable-dns-controller';
const RAVEN_CONTROLLER = 'gateway-dns-controller';

export const controller: Check = {
  id: 'controller',
  subject: ({ settings }) => `lease/${settings.leaderElectResourceName}`,
  probes: [notInstalled, heldByAnother, notRunning, writtenByAnother, builtInIsOn],
  passed: (evidence) =>
    evidence.settings.leaderElect
      ? `${quote(evidence.lease().holder)} holds and renews ${leaseTitle(evidence)}.`
      : 'The controller is ready, and runs without a Lease.',
};

/** The built-in controller is then the only one, and must stay on. So the other probes keep quiet. */
function notInstalled(evidence: Evidence): Finding | undefined {
  if (!isNotInstalled(evidence)) return undefined;
  const { renewed, holder, manager } = evidence.lease();
  if (renewed && manager === undefined) return undefined;
  const lease = `${renewed ? quote(holder) : 'Nobody'} holds ${leaseTitle(evidence)}`;
  return fail(`The controller is not installed. ${lease}.`, INSTALL);
}

function heldByAnother(evidence: Evidence): Finding | undefined {
  const { renewed, manager, holder } = evidence.lease();
  if (!renewed || manager === PRODUCT) return undefined;
  if (manager === undefined)
    return skip(`${leaseTitle(evidence)} has no managedFields, which would tell whose ${quote(holder)} is.`);
  if (isNotInstalled(evidence)) return undefined;
  const who = isOpenYurtWriter(manager) ? 'The built-in controller' : 'Another program';
  return fail(
    `${who} (${quote(manager)}, as ${quote(holder)}) holds ${leaseTitle(evidence)}.`,
    turnOffBuiltIn(evidence),
  );
}

function writtenByAnother(evidence: Evidence): Finding | undefined {
  const { claims, others } = evidence.outputWriters();
  // Adopting records that are right writes nothing, so an older write by the built-in controller proves nothing.
  const termBegan = Date.parse(evidence.lease().since ?? '');
  const writer =
    others[0] ?? claims.find(({ manager, time }) => isOpenYurtWriter(manager) && Date.parse(time) > termBegan)?.manager;
  if (writer === undefined || isNotInstalled(evidence)) return undefined;
  const { namespace, recordsConfigmap, recordsKey } = evidence.settings;
  const writes = `still writes ConfigMap ${namespace}/${recordsConfigmap}.`;
  return isOpenYurtWriter(writer)
    ? fail(`The built-in controller (${quote(writer)}) ${writes}`, turnOffBuiltIn(evidence))
    : fail(
        `The field manager ${quote(writer)} ${writes}`,
        `Take the key ${recordsKey} out of what that program applies.`,
      );
}

function notRunning(evidence: Evidence): Finding | undefined {
  const { leaderElect, leaderElectRetryPeriod } = evidence.settings;
  if (!leaderElect) {
    const workload = evidence.installation()?.workload;
    if (!workload)
      return skip('With --leader-elect=false and no Deployment, nothing shows whether the controller runs.');
    return workload.readyReplicas > 0 ? undefined : fail(`${titleOf(workload)} has no ready pod.`, start(evidence));
  }
  const { renewed, holder, waitedMs } = evidence.lease();
  if (renewed || isNotInstalled(evidence)) return undefined;
  if (holder === '') return fail(`Nobody holds ${leaseTitle(evidence)}.`, start(evidence));
  if (waitedMs <= leaderElectRetryPeriod) return skip(`${leaseTitle(evidence)} is renewed too rarely to wait for.`);
  const seconds = Math.round(waitedMs / 1000);
  return fail(
    `Nobody holds ${leaseTitle(evidence)}: ${quote(holder)} has not renewed it in ${seconds} s.`,
    start(evidence),
  );
}

function builtInIsOn(evidence: Evidence): Finding | undefined {
  const program = enabledBuiltIn(evidence);
  if (!program || isNotInstalled(evidence)) return undefined;
  const isOn = `The built-in controller is still on in ${titleOf(program.workload)}`;
  return evidence.settings.profile === 'raven'
    ? fail(`${isOn}, and writes the records whoever holds our Lease.`, turnOffBuiltIn(evidence))
    : warn(`${isOn}, and takes over when our leader changes.`, turnOffBuiltIn(evidence));
}

function enabledBuiltIn(evidence: Evidence): Program | undefined {
  if (evidence.settings.profile !== 'raven') {
    const server = findYurt('server', evidence.workloads());
    return server && !isSwitchedOff(server.container, TUNNEL_SWITCH) ? server : undefined;
  }
  const manager = findYurt('manager', evidence.workloads());
  const names = manager ? controllersOf(manager) : [];
  // The first mention decides.
  const mention = names.find(isRavenController);
  const isOn = mention === undefined ? names.includes('*') : !mention.startsWith('-');
  return isOn ? manager : undefined;
}

function controllersOf({ container }: Program): string[] {
  const names = flagUses({ args: shellWords(container) }, 'controllers').flatMap(({ value }) => splitList(value));
  return names.length > 0 ? names : ['*'];
}

/** "gatewaydns" is its older name. */
function isRavenController(entry: string): boolean {
  return [RAVEN_CONTROLLER, 'gatewaydns'].includes(entry.replace(/^-/, ''));
}

function turnOffBuiltIn(evidence: Evidence): string {
  // With ours down, that would leave no controller at all.
  const ours = orElse(evidence.installation, undefined)?.workload;
  const weLead = orElse(() => evidence.lease().renewed && evidence.lease().manager === PRODUCT, false);
  if (ours?.readyReplicas === 0 && !weLead) return start(evidence);

  const program = orElse(() => enabledBuiltIn(evidence), undefined);
  const isRaven = evidence.settings.profile === 'raven';
  if (!program || !(ours || weLead)) {
    return isRaven
      ? `Once our controller runs, put -${RAVEN_CONTROLLER} first in yurt-manager's --controllers, and keep the rest of that list.`
      : `Once our controller runs, start every yurt-tunnel-server with --${TUNNEL_SWITCH}=false.`;
  }
  if (!isRaven) return setFlagsFix(evidence, program, { [TUNNEL_SWITCH]: 'false' });
  const others = controllersOf(program).filter((name) => !isRavenController(name));
  return setFlagsFix(evidence, program, { controllers: [`-${RAVEN_CONTROLLER}`, ...others].join() });
}

function start(evidence: Evidence): string {
  const installation = orElse(evidence.installation, undefined);
  if (!installation) return INSTALL;
  const { workload } = installation;
  const bad = badSettings(installation);
  if (bad.length > 0)
    return `Correct ${bad.join(', ')} in ${titleOf(workload)}: the controller refuses the value, and exits.`;
  return workload.replicas !== 0 && workload.readyReplicas > 0
    ? restart(evidence, workload)
    : startPods(evidence, workload);
}

function leaseTitle({ settings }: Evidence): string {
  return `Lease ${settings.namespace}/${settings.leaderElectResourceName}`;
}
