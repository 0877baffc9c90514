// The wiring of each control-plane host. It counts as done only when its agent and its kube-apiserver's pod agree.
import type { V1Pod } from '@kubernetes/client-node';
import { UNDO_ANNOTATION } from '../../inspect/apiserver/apiserver.ts';
import { hostWirings, type WiringStatus } from '../../inspect/apiserver/wiring-state.ts';
import { isReady } from '../../inspect/pods/workloads.ts';
import type { Cause } from '../checks/causes.ts';
import { type Finding, fail, warn } from '../checks/check.ts';
import { podsOf } from '../evidence/evidence.ts';
import { nameserverOf, ourNameservers, serverAt } from '../evidence/nameservers.ts';
import { whyProxyIsOff } from '../evidence/tunnel.ts';
import { ourCommand } from '../fixes/fixes.ts';
import type { StatusEvidence } from './read.ts';

/** What doctor finds in a kube-apiserver that is not wired. */
const UNWIRED: readonly (Cause | undefined)[] = ['hostname-not-first', 'wrong-nameserver', 'kubelet-ca'];

export interface Host {
  readonly node: string;
  readonly wiring: WiringStatus['state'] | 'unknown';
  /** kube-apiserver's first one. Null for its host's own. */
  readonly nameserver: string | null;
  /** Whether a pod of ours answers there. */
  readonly resolver: 'ready' | 'down' | 'other';
}

type Wiring = [Host['wiring'], ...Finding[]];

/** Takes doctor's findings, and gives them back with those of the wiring in place of doctor's own. */
export function judgeHosts(evidence: StatusEvidence, found: Finding[]): { hosts: Host[]; findings: Finding[] } {
  const pods = new Map(evidence.apiServers().map((pod) => [pod.spec?.nodeName ?? '', pod]));
  const controlPlane = evidence.state().allNodes.flatMap(({ name, controlPlane }) => (controlPlane ? name : []));
  const reports = evidence.reports();
  const agents = reports ? hostWirings(reports, controlPlane, [...pods.keys()]) : [];
  const findings = found.filter(({ cause }) => !UNWIRED.includes(cause));

  const hosts = [...new Set([...controlPlane, ...pods.keys()])].sort().map((node): Host => {
    const pod = pods.get(node);
    const ofPod = found.filter(({ subject }) => subject === `pod/${pod?.metadata?.name}`);
    const agent = agents.find((each) => each.node === node);
    const shown = wiringOfPod(node, pod, ofPod, evidence);
    const [wiring, ...faults] = agent ? wiringByAgent(agent, pod, shown, evidence) : shown;
    // With no tunnel, kube-apiserver may reach the kubelets as it likes.
    if (agent || (pods.size > 0 && !whyProxyIsOff(evidence)))
      findings.push(...faults.map((each) => ({ ...each, subject: `node/${node}` })));
    const nameserver = (pod && nameserverOf(pod.spec, evidence)) ?? null;
    return { node, wiring, nameserver, resolver: resolverAt(nameserver, node, evidence) };
  });
  // On k3s and managed control planes there is never a pod to wait for.
  if (pods.size === 0 && agents.length === 0 && !whyProxyIsOff(evidence))
    findings.push(warn('wiring-unknown', 'kube-apiserver has no pod in kube-system.', askDoctor(evidence)));
  return { hosts, findings };
}

function wiringOfPod(node: string, pod: V1Pod | undefined, found: Finding[], evidence: StatusEvidence): Wiring {
  const unknown = (why: string): Wiring => ['unknown', fail('wiring-unknown', `${node}: ${why}`, askDoctor(evidence))];
  if (!pod) return unknown('kube-apiserver has no pod there.');
  // doctor only warns while the tunnel's iptables mode covers for the wiring, but that uses no name.
  const faults = found.flatMap((each): Finding[] =>
    UNWIRED.includes(each.cause) ? [{ ...each, status: 'fail' }] : [],
  );
  if (faults.length > 0) return ['unwired', ...faults];
  if (!ourNameservers(evidence).includes(nameserverOf(pod.spec, evidence) ?? ''))
    return unknown('its nameserver is not known to serve the records.');
  const skipped = found.find(({ status }) => status === 'skip');
  if (skipped && !pod.metadata?.annotations?.[UNDO_ANNOTATION]) return unknown(skipped.message);
  if (isReady(pod.status)) return ['wired'];
  return waiting(`${node}: the pod of kube-apiserver is not ready.`, evidence);
}

function wiringByAgent(
  { node, state, message }: WiringStatus & { node: string },
  pod: V1Pod | undefined,
  [shown]: Wiring,
  evidence: StatusEvidence,
): Wiring {
  if (state === 'refused' || state === 'restored') {
    return [state, fail('wiring-stopped', `${node}: ${message}`, 'Remove that cause. See docs/setup.md#states.')];
  }
  if (state === 'wired' && shown === 'wired') return ['wired'];
  if (state === 'unwired' && pod && isReady(pod.status) && !pod.metadata?.annotations?.[UNDO_ANNOTATION]) {
    const fix = 'When every host is unwired, you can uninstall. To wire it again, set apiserver.wiring=auto.';
    return ['unwired', warn('wiring-stopped', `${node}: the wiring is undone, as the chart asks.`, fix)];
  }
  // A mirror pod lags behind its manifest by many seconds.
  const why =
    state === 'waiting' ? message : 'the pod of kube-apiserver does not show the change yet, or is not ready.';
  return waiting(`${node}: ${why}`, evidence);
}

function waiting(message: string, evidence: StatusEvidence): Wiring {
  return ['waiting', fail('wiring-waiting', message, `Wait for it, with: ${ourCommand(evidence, 'status', '--wait')}`)];
}

function askDoctor(evidence: StatusEvidence): string {
  return `If kube-apiserver is restarting, wait. If not, only a call to a kubelet can tell: ${ourCommand(evidence, 'doctor')}`;
}

function resolverAt(address: string | null, host: string, evidence: StatusEvidence): Host['resolver'] {
  const workload = serverAt(address ?? undefined, evidence)?.workload;
  if (!workload) return 'other';
  const pods = podsOf(evidence, workload).filter(({ node }) => workload.hostAddress === undefined || node === host);
  return pods.some(({ ready }) => ready) ? 'ready' : 'down';
}
