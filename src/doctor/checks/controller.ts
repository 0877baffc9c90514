import { findEnabledBuiltIn } from '../../inspect/openyurt/built-in-controller.ts';
import { isOpenYurtWriter } from '../../inspect/openyurt/openyurt.ts';
import { isOfChart, titleOf, type Workload } from '../../inspect/pods/programs.ts';
import { PRODUCT } from '../../lib/product.ts';
import { quote } from '../../lib/text.ts';
import { type Evidence, installedWorkload, isNotInstalled, orElse, podsOf, weLead } from '../evidence/evidence.ts';
import { INSTALL, restartController } from '../fixes/fixes.ts';
import { turnOffBuiltIn } from '../fixes/set-flags.ts';
import { type Check, type Finding, type Found, fail, type Probe, skip, warn } from './check.ts';
import { workloadDown } from './pods.ts';

/** Until our controller runs, the built-in one is the only one, and must stay on. */
function ifRunning(probe: Probe): Probe {
  return (evidence, earlier) => notRunning(evidence) ?? probe(evidence, earlier);
}

export const controller: Check = {
  id: 'controller',
  subject: ({ settings }) => `lease/${settings.leaderElectResourceName}`,
  probes: [podsDown, ...[noLeader, heldByAnother, writtenByAnother, builtInIsOn].map(ifRunning)],
  passed: (evidence) =>
    evidence.settings.leaderElect
      ? `${quote(evidence.lease().holder)} holds and renews ${leaseTitle(evidence)}.`
      : 'The controller is ready, and runs without a Lease.',
};

function notRunning(evidence: Evidence): Found | Found[] {
  const workload = installedWorkload(evidence);
  // A pod can lead while it is not ready, as when its CoreDNS is down.
  if (workload?.readyReplicas === 0 && !orElse(() => weLead(evidence), false)) return workloadDown(evidence, workload);
  if (!isNotInstalled(evidence)) return undefined;
  const { renewed, holder } = evidence.lease();
  const message = `It has no Deployment, and ${renewed ? quote(holder) : 'nobody'} holds ${leaseTitle(evidence)}.`;
  return fail('not-installed', message, INSTALL);
}

/** Only a warning: where a pod's loss breaks something, the check of that thing fails. */
function podsDown(evidence: Evidence): Found[] {
  const lacksPods = (workload: Workload): boolean =>
    workload.readyReplicas < (workload.desiredPods ?? 0) || podsOf(evidence, workload).some(({ ready }) => !ready);
  return [installedWorkload(evidence) ?? [], evidence.workloads().filter(isOfChart)]
    .flat()
    .filter(lacksPods)
    .flatMap((workload) => workloadDown(evidence, workload))
    .map((finding) => ({ ...finding, status: 'warn' }));
}

function noLeader(evidence: Evidence): Found {
  const { leaderElect, leaderElectRetryPeriod } = evidence.settings;
  if (leaderElect && evidence.lease().renewed) return undefined;
  const workload = installedWorkload(evidence);
  if (!leaderElect)
    return workload ? undefined : skip('With no Lease and no Deployment, nothing shows whether it runs.');

  const { holder, waitedMs, termMs } = evidence.lease();
  const lease = leaseTitle(evidence);
  if (holder === '') return fail('no-leader', `Nobody holds ${lease}.`, restartController(evidence));
  if (waitedMs <= leaderElectRetryPeriod) return skip(`${lease} is renewed too rarely to wait for.`);
  const message = `${quote(holder)} has not renewed ${lease} in ${Math.round(waitedMs / 1000)} s.`;
  const wait = `Wait up to ${termMs / 1000} s for the Lease to run out. If no replica leads then, read the controller's log.`;
  return fail('no-leader', message, workload && termMs > waitedMs ? wait : restartController(evidence));
}

function heldByAnother(evidence: Evidence): Found {
  const { renewed, manager, holder } = evidence.lease();
  if (!renewed || manager === PRODUCT) return undefined;
  if (manager === undefined) return skip(`${leaseTitle(evidence)} has no managedFields to show who renews it.`);
  return otherWriter(evidence, manager, `holds ${leaseTitle(evidence)}, as ${quote(holder)}`);
}

function writtenByAnother(evidence: Evidence): Found {
  const { claims, others } = evidence.outputWriters();
  // Adopting records that are right writes nothing, so an older write by the built-in controller proves nothing.
  const termBegan = Date.parse(evidence.lease().since ?? '');
  const recent = claims.find(({ manager, time }) => isOpenYurtWriter(manager) && Date.parse(time) > termBegan);
  const writer = others[0] ?? recent?.manager;
  if (writer === undefined) return undefined;
  const { namespace, recordsConfigmap, recordsKey } = evidence.settings;
  return otherWriter(evidence, writer, `writes the key ${recordsKey} of ConfigMap ${namespace}/${recordsConfigmap}`);
}

function otherWriter(evidence: Evidence, manager: string, action: string): Finding {
  const message = `The field manager ${quote(manager)} ${action}.`;
  return isOpenYurtWriter(manager)
    ? fail('built-in-controller', message, turnOffBuiltIn(evidence))
    : fail('other-writer', message, 'Stop that program, or take this out of what it applies.');
}

/** yurt-tunnel's shares our Lease, and so only waits. Raven's writes whoever holds it. */
function builtInIsOn(evidence: Evidence): Found {
  const { profile } = evidence.settings;
  const program = findEnabledBuiltIn(profile, evidence.workloads());
  if (!program) return undefined;
  const message = `It is enabled in ${titleOf(program.workload)}.`;
  return (profile === 'raven' ? fail : warn)('built-in-controller', message, turnOffBuiltIn(evidence));
}

function leaseTitle({ settings }: Evidence): string {
  return `Lease ${settings.namespace}/${settings.leaderElectResourceName}`;
}
