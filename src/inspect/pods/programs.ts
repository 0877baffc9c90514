// Deployments and DaemonSets, in one shape.
import type { V1Container, V1PodSpec } from '@kubernetes/client-node';
import type { WorkloadObject } from '../../kube/resources.ts';
import { PRODUCT } from '../../lib/product.ts';
import { hostResolverAddress, isHostResolver } from '../host-resolver.ts';
import { selectorText } from './workloads.ts';

export interface Workload {
  readonly kind: 'Deployment' | 'DaemonSet';
  readonly namespace: string;
  readonly name: string;
  /** Undefined for a DaemonSet. */
  readonly replicas: number | undefined;
  /** Undefined for a DaemonSet whose nodes have not been counted yet. */
  readonly desiredPods: number | undefined;
  readonly readyReplicas: number;
  /** Whether every pod is of the present template. */
  readonly isUpdated: boolean;
  /** Why the API server refuses a Deployment's pods, as for a quota. It is untrusted text. */
  readonly refusal: string | undefined;
  readonly selector: string;
  readonly podLabels: Readonly<Record<string, string>>;
  readonly pod: V1PodSpec;
  /** Where it answers on each host, if it is our host resolver. */
  readonly hostAddress: string | undefined;
}

/** A container of a workload. */
export interface Program {
  readonly workload: Workload;
  readonly container: V1Container;
}

export function toWorkload(kind: Workload['kind'], object: WorkloadObject): Workload {
  const { metadata, spec, status } = object;
  return {
    kind,
    namespace: metadata?.namespace ?? '',
    name: metadata?.name ?? '',
    replicas: spec?.replicas,
    desiredPods: spec?.replicas ?? (status?.observedGeneration ? status.desiredNumberScheduled : undefined),
    readyReplicas: status?.readyReplicas ?? status?.numberReady ?? 0,
    isUpdated:
      status?.observedGeneration === metadata?.generation &&
      (status?.updatedReplicas ?? status?.updatedNumberScheduled ?? 0) >=
        (status?.replicas ?? status?.desiredNumberScheduled ?? 0),
    refusal: status?.conditions?.find(({ type }) => type === 'ReplicaFailure')?.message,
    selector: selectorText(spec?.selector),
    podLabels: spec?.template.metadata?.labels ?? {},
    pod: spec?.template.spec ?? { containers: [] },
    hostAddress: hostResolverAddress(spec?.template.metadata) ?? hostResolverAddress(metadata),
  };
}

/** The controller's Deployment, or the host resolver. */
export function isOurs({ podLabels }: Workload): boolean {
  return podLabels['app.kubernetes.io/name'] === PRODUCT || isHostResolver(podLabels);
}

/** Any workload of the chart, whether or not it runs CoreDNS. */
export function isOfChart({ podLabels }: Workload): boolean {
  return podLabels['app.kubernetes.io/name']?.startsWith(PRODUCT) === true;
}

/** Also true for a DaemonSet that selects no node, which is how one is turned off. */
export function isScaledToZero({ desiredPods }: Workload): boolean {
  return desiredPods === 0;
}

/** As kubectl names it. */
export function objectOf({ kind, name }: Workload): string {
  return `${kind.toLowerCase()}/${name}`;
}

export function titleOf({ kind, namespace, name }: Workload): string {
  return `${kind} ${namespace}/${name}`;
}

/** The containers that run a program, known by their name, command or image: installers name workloads as they like. */
export function findPrograms(workloads: readonly Workload[], name: RegExp): Program[] {
  const runsIt = ({ name: own, command, image }: V1Container): boolean =>
    [own, command?.[0], image].some((text) => name.test(text?.split('/').at(-1)?.split(/[:@]/)[0] ?? ''));
  return workloads.flatMap((workload) =>
    workload.pod.containers.filter(runsIt).map((container) => ({ workload, container })),
  );
}
