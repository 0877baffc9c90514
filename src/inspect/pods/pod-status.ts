// What a pod's status says of it.
import type { V1Pod } from '@kubernetes/client-node';
import { isReady } from './workloads.ts';

export interface PodFacts {
  readonly name: string;
  readonly node: string | undefined;
  readonly hostIP: string | undefined;
  readonly ready: boolean;
}

/** Undefined for a pod that has ended, or is being deleted. */
export function podFacts({ metadata, spec, status }: V1Pod): PodFacts | undefined {
  if (metadata?.deletionTimestamp || status?.phase === 'Failed' || status?.phase === 'Succeeded') return undefined;
  return { name: metadata?.name ?? '', node: spec?.nodeName, hostIP: status?.hostIP, ready: isReady(status) };
}
