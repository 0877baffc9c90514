// Works out the state of a CoreDNS rollout from its workload and its pods.
import type { V1Pod } from '@kubernetes/client-node';
import type { Workload } from '../../inspect/pods/programs.ts';
import { isReady } from '../../inspect/pods/workloads.ts';
import type { WorkloadObject } from '../../kube/resources.ts';

export interface RolloutPod {
  readonly name: string;
  /** On a node that is not ready, where a DaemonSet's pod can be neither replaced nor checked. */
  readonly offline: boolean;
  readonly ready: boolean;
  readonly crashing: boolean;
}

interface RolloutState {
  readonly done: boolean;
  /** Grows as the rollout makes progress. */
  readonly progress: number;
  readonly summary: string;
}

export function toRolloutPod({ metadata, status }: V1Pod, offline: boolean): RolloutPod {
  const terminating = metadata?.deletionTimestamp !== undefined;
  return {
    name: metadata?.name ?? '',
    offline,
    ready: !terminating && isReady(status),
    crashing:
      !terminating && (status?.containerStatuses ?? []).some((c) => c.state?.waiting?.reason === 'CrashLoopBackOff'),
  };
}

export function rolloutState(
  kind: Workload['kind'],
  object: WorkloadObject,
  pods: readonly RolloutPod[],
): RolloutState {
  const { metadata, spec, status = {} } = object;
  if ((status.observedGeneration ?? 0) < (metadata?.generation ?? 0)) {
    return { done: false, progress: -1, summary: 'kube-controller-manager has not seen the change yet' };
  }
  const isDeployment = kind === 'Deployment';
  const offline = pods.filter((pod) => pod.offline).length;
  const wanted = isDeployment ? (spec?.replicas ?? 1) : (status.desiredNumberScheduled ?? 0) - offline;
  const updated = (isDeployment ? status.updatedReplicas : status.updatedNumberScheduled) ?? 0;
  const available = (isDeployment ? status.availableReplicas : status.numberAvailable) ?? 0;
  // Old pods count as available too, and so do those that an edge node left behind as it went offline.
  const countsAreOfNewPods = isDeployment ? status.replicas === updated : pods.every((pod) => pod.offline || pod.ready);
  return {
    done: wanted > 0 && updated >= wanted && available >= wanted && countsAreOfNewPods,
    progress: updated + available,
    summary: `${updated} of ${wanted} pods are up to date, and ${available} available`,
  };
}

/** Why Kubernetes would not finish a rollout, and the fix. Offline pods count against maxUnavailable. */
export function rolloutBlocker({ spec, status }: WorkloadObject, offlinePods: number): string | undefined {
  if (spec?.paused) return 'its rollouts are paused. Resume them with kubectl rollout resume';
  if (spec?.replicas === 0) return 'it has no pod to test the change with. Scale it up';
  if (spec?.updateStrategy?.type === 'OnDelete') {
    return 'its update strategy is OnDelete, so no pod would test the change. Set it to RollingUpdate';
  }
  const { maxSurge, maxUnavailable } = spec?.updateStrategy?.rollingUpdate ?? {};
  const scale = (amount: number | string = 0): number =>
    typeof amount === 'number' ? amount : Math.ceil((parseFloat(amount) * (status?.desiredNumberScheduled ?? 0)) / 100);
  if (offlinePods === 0 || offlinePods < scale(maxSurge) + scale(maxUnavailable)) return undefined;
  return (
    `${offlinePods} of its pods are on nodes that are not ready, which would stall a rollout. Wait for those nodes, or ` +
    `raise spec.updateStrategy.rollingUpdate.${scale(maxSurge) > 0 ? 'maxSurge' : 'maxUnavailable'} to ${offlinePods + 1}`
  );
}

/** Whether a rollout may stop the last pod before a new one answers. */
export function interruptsService({ spec, status }: WorkloadObject): boolean {
  const { type, rollingUpdate: { maxUnavailable = 0 } = {} } = spec?.strategy ?? spec?.updateStrategy ?? {};
  const pods = spec?.replicas ?? status?.desiredNumberScheduled ?? 1;
  return type === 'Recreate' || maxUnavailable === '100%' || Number(maxUnavailable) >= pods;
}
