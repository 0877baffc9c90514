// Why a workload does not work. Every check words it alike, so that the report shows it once.
import type { PodFacts } from '../../inspect/pods/pod-status.ts';
import { objectOf, titleOf, type Workload } from '../../inspect/pods/programs.ts';
import { abridge } from '../../lib/text.ts';
import { type Evidence, orElse, podsOf } from '../evidence/evidence.ts';
import { kubectl, startPods } from '../fixes/fixes.ts';
import { type Finding, fail } from './check.ts';

/** Its pods that are not ready. With none such, the workload itself. */
export function workloadDown(evidence: Evidence, workload: Workload): Finding[] {
  const down = orElse(() => podsOf(evidence, workload), []).filter(({ ready }) => !ready);
  if (down.length > 0) return down.map((pod) => podDown(evidence, workload, pod));
  const lacks = workload.refusal ? `lacks pods: ${abridge(workload.refusal)}` : 'lacks pods';
  const message = `${titleOf(workload)} ${workload.replicas === 0 ? 'is scaled to 0' : lacks}.`;
  return [{ ...fail('pod-down', message, startPods(evidence, workload)), subject: objectOf(workload) }];
}

export function podDown(evidence: Evidence, workload: Workload, pod: PodFacts): Finding {
  // No kubelet keeps the status of such a pod up to date.
  const isLost = orElse(
    () => evidence.state().allNodes.some(({ name, offline }) => offline && name === pod.node),
    false,
  );
  const [reason, fix] = isLost
    ? ['its node is not Ready', `Find out why, with: ${kubectl(evidence, undefined, 'describe', `node/${pod.node}`)}`]
    : [pod.reason, startPods(evidence, workload, pod)];
  const message = `Pod ${workload.namespace}/${pod.name}${pod.node ? ` on ${pod.node}` : ''} is not ready: ${reason}.`;
  return { ...fail('pod-down', message, fix), subject: `pod/${pod.name}` };
}
