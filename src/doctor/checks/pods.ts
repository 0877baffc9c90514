// Why a workload does not work. Every check words it alike, so that the report shows it once.
import { objectOf, titleOf, type Workload } from '../../inspect/pods/programs.ts';
import type { Evidence } from '../evidence/evidence.ts';
import { startPods } from '../fixes/fixes.ts';
import { type Finding, fail } from './check.ts';

export function workloadDown(evidence: Evidence, workload: Workload): Finding[] {
  const message = `${titleOf(workload)} ${workload.replicas === 0 ? 'is scaled to 0' : `has ${workload.readyReplicas} of ${workload.desiredPods ?? 'its'} pods ready`}.`;
  return [{ ...fail('pod-down', message, startPods(evidence, workload)), subject: objectOf(workload) }];
}
