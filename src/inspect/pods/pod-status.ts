// What a pod's status says of it.
import type { V1ContainerStateTerminated, V1ContainerStatus, V1Pod, V1PodStatus } from '@kubernetes/client-node';
import { abridge } from '../../lib/text.ts';
import { isReady } from './workloads.ts';

export interface PodFacts {
  readonly name: string;
  readonly node: string | undefined;
  readonly hostIP: string | undefined;
  readonly ready: boolean;
  /** Why it is not ready, in the kubelet's or the scheduler's words. It is untrusted text. */
  readonly reason: string;
  /** The container that is down after an exit, and so has an earlier log. */
  readonly crashed: string | undefined;
}

/** Undefined for a pod that has ended, or is being deleted. */
export function podFacts({ metadata, spec, status = {} }: V1Pod): PodFacts | undefined {
  if (metadata?.deletionTimestamp || status.phase === 'Failed' || status.phase === 'Succeeded') return undefined;
  const down = [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])].filter(
    ({ ready }) => !ready,
  );
  // A container that runs may only be waiting for one that does not.
  const container =
    down.find(({ state }) => !state?.running && state?.waiting?.reason !== 'PodInitializing') ?? down[0];
  return {
    name: metadata?.name ?? '',
    node: spec?.nodeName,
    hostIP: status.hostIP,
    ready: isReady(status),
    reason: abridge(container ? containerReason(container) : conditionReason(status)),
    crashed: container?.lastState?.terminated && exitOf(container) && container.name,
  };
}

function containerReason(container: V1ContainerStatus): string {
  const { name, state } = container;
  const exit = exitOf(container);
  const now = state?.waiting?.reason ?? (state?.running ? 'running, but not ready' : 'stopped');
  const detail = exit
    ? [`last exit code ${exit.exitCode}`, exit.reason, exit.message?.trim()]
    : [state?.waiting?.message];
  return [`container ${name} is ${now}`, ...detail].filter(Boolean).join(': ');
}

/** In CrashLoopBackOff, the waiting state only says for how long. Any other wait has a reason newer than the exit. */
function exitOf({ state, lastState }: V1ContainerStatus): V1ContainerStateTerminated | undefined {
  if (state?.waiting && state.waiting.reason !== 'CrashLoopBackOff') return undefined;
  return state?.terminated ?? lastState?.terminated;
}

function conditionReason({ conditions = [], phase = 'Pending' }: V1PodStatus): string {
  const { reason, message } = conditions.find((each) => each.status !== 'True' && each.reason) ?? {};
  return [reason ?? `its status gives no reason, and its phase is ${phase}`, message].filter(Boolean).join(': ');
}
