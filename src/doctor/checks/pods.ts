// Why a workload does not work. Every check words it alike, so that the report shows it once.
import type { PodFacts } from '../../inspect/pods/pod-status.ts';
import { objectOf, titleOf, type Workload } from '../../inspect/pods/programs.ts';
import { type Evidence, orElse, podsOf } from '../evidence/evidence.ts';
import { startPods } from '../fixes/fixes.ts';
import { type Finding, fail } from './check.ts';

/** Its pods that are not ready. With none such, the workload itself. */
export function workloadDown(evidence: Evidence, workload: Workload): Finding[] {
  const down = orElse(() => podsOf(evidence, workload), []).filter(({ ready }) => !ready);
  if (down.length > 0) return down.map((pod) => podDown(evidence, workload, pod));
  const message = `${titleOf(workload)} ${workload.replicas === 0 ? 'is scaled to 0' : 'lacks pods'}.`;
  return [{ ...fail('pod-down', message, startPods(evidence, workload)), subject: objectOf(workload) }];
}

export function podDown(evidence: Evidence, workload: Workload, pod: PodFacts): Finding {
  const message = `Pod ${workload.namespace}/${pod.name}${pod.node ? ` on ${pod.node}` : ''} is not ready: ${pod.reason}.`;
  return { ...fail('pod-down', message, startPods(evidence, workload, pod)), subject: `pod/${pod.name}` };
}
