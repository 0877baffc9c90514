// Judges a rollout of CoreDNS from its workload and its pods.
import type { V1Pod } from '@kubernetes/client-node';
import type { WorkloadObject } from '../../../kube/resources.ts';
import { isReady } from '../../../topology/workloads.ts';
import type { WorkloadName } from './workload.ts';

export interface PodFacts {
  readonly name: string;
  /** On a node that is not ready, where a DaemonSet's pod can be neither replaced nor judged. */
  readonly away: boolean;
  readonly ready: boolean;
  readonly crashing: boolean;
}

export interface RolloutState {
  readonly done: boolean;
  /** Grows while the rollout gets on. */
  readonly progress: number;
  readonly summary: string;
}

export function podFacts({ metadata, spec, status }: V1Pod, awayNodes: ReadonlySet<string>): PodFacts {
  const leaving = metadata?.deletionTimestamp !== undefined;
  return {
    name: metadata?.name ?? '',
    away: awayNodes.has(spec?.nodeName ?? ''),
    ready: !leaving && isReady(status),
    crashing:
      !leaving && (status?.containerStatuses ?? []).some((c) => c.state?.waiting?.reason === 'CrashLoopBackOff'),
  };
}

export function rolloutState(
  kind: WorkloadName['kind'],
  workload: WorkloadObject,
  pods: readonly PodFacts[],
): RolloutState {
  const { metadata, spec, status = {} } = workload;
  if ((status.observedGeneration ?? 0) < (metadata?.generation ?? 0)) {
    return { done: false, progress: -1, summary: 'kube-controller-manager has not taken it up' };
  }
  const isDeployment = kind === 'deployment';
  const away = pods.filter((pod) => pod.away).length;
  const wanted = isDeployment ? (spec?.replicas ?? 1) : (status.desiredNumberScheduled ?? 0) - away;
  const updated = (isDeployment ? status.updatedReplicas : status.updatedNumberScheduled) ?? 0;
  const available = (isDeployment ? status.availableReplicas : status.numberAvailable) ?? 0;
  // Old pods count as available too, and so do those that an edge node left behind as it went offline.
  const countsAreOfNewPods = isDeployment ? status.replicas === updated : pods.every((pod) => pod.away || pod.ready);
  return {
    done: wanted > 0 && updated >= wanted && available >= wanted && countsAreOfNewPods,
    progress: updated + available,
    summary: `${updated} of ${wanted} pods are up to date, and ${available} available`,
  };
}

/** Why Kubernetes would not carry a rollout through, and the fix. Pods that are away use up its allowance. */
export function obstacle({ spec, status }: WorkloadObject, awayPods: number): string | undefined {
  if (spec?.paused) return 'its rollouts are paused. Resume them with kubectl rollout resume';
  if (spec?.replicas === 0) return 'it has no pod with which to test the change. Scale it up';
  if (spec?.updateStrategy?.type === 'OnDelete') {
    return 'its update strategy is OnDelete, so no pod would test the change. Set it to RollingUpdate';
  }
  const { maxSurge, maxUnavailable } = spec?.updateStrategy?.rollingUpdate ?? {};
  const scale = (amount: number | string = 0): number =>
    typeof amount === 'number' ? amount : Math.ceil((parseFloat(amount) * (status?.desiredNumberScheduled ?? 0)) / 100);
  if (awayPods === 0 || awayPods < scale(maxSurge) + scale(maxUnavailable)) return undefined;
  return (
    `${awayPods} of its pods are on nodes that are not ready, which would stall a rollout. Wait for those nodes, or ` +
    `raise spec.updateStrategy.rollingUpdate.${scale(maxSurge) > 0 ? 'maxSurge' : 'maxUnavailable'} to ${awayPods + 1}`
  );
}

/** Whether a rollout may stop the last pod before a new one answers. */
export function interruptsService({ spec, status }: WorkloadObject): boolean {
  const { type, rollingUpdate: { maxUnavailable = 0 } = {} } = spec?.strategy ?? spec?.updateStrategy ?? {};
  const pods = spec?.replicas ?? status?.desiredNumberScheduled ?? 1;
  return type === 'Recreate' || maxUnavailable === '100%' || Number(maxUnavailable) >= pods;
}
