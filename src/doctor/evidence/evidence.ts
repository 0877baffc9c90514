// All that the checks know of a cluster. Gatherers make it, and checks judge it.
import type { V1ConfigMap, V1Pod, V1Service } from '@kubernetes/client-node';
import type { Settings } from '../../config/settings.ts';
import type { DnsServer } from '../../inspect/coredns/dns-servers.ts';
import type { Installation } from '../../inspect/installation.ts';
import type { GatewayFacts } from '../../inspect/openyurt/raven.ts';
import type { ConfigMapData } from '../../inspect/pods/mounts.ts';
import type { PodFacts } from '../../inspect/pods/pod-status.ts';
import { type Program, titleOf, type Workload } from '../../inspect/pods/programs.ts';
import type { KubeconfigChoice } from '../../kube/auth/kubeconfig.ts';
import type { Claim } from '../../kube/field-managers.ts';
import { PRODUCT } from '../../lib/product.ts';
import type { CallResult, DnsAddress, DnsReplies, KubeletCall } from './calls.ts';
import type { NodeChoice } from './nodes.ts';
import type { PlanState } from './plan-state.ts';
import type { DeniedRights } from './rights.ts';

export interface DoctorOptions extends KubeconfigChoice, NodeChoice {
  readonly namespace: string;
  readonly all: boolean;
  readonly dnsServer: readonly DnsAddress[];
}

/** Evidence could not be gathered. The message says why, in a sentence. */
export class UnavailableError extends Error {}

/** Each function returns what was gathered, or throws an UnavailableError. */
export type Gathered<T> = { readonly [Key in keyof T]: () => T[Key] };

export interface Evidence extends Gathered<ClusterFacts>, Gathered<Observations> {
  readonly options: DoctorOptions;
  readonly settings: Settings;
  readonly server: string;
  /** Undefined where our Deployment is not installed. */
  readonly installation: () => Installation | undefined;
}

/** What the cluster's objects say. */
export interface ClusterFacts {
  state: PlanState;
  /** The Deployments, DaemonSets and Services of the namespace. */
  workloads: readonly Workload[];
  services: readonly V1Service[];
  /** Those of kube-system, where the cluster's DNS is. */
  systemServices: readonly V1Service[];
  /** The DNS name `name.namespace` of each Service of the cluster. */
  serviceNames: ReadonlySet<string>;
  tunnelService: V1Service | undefined;
  /** The ready ones. */
  tunnelEndpoints: readonly TunnelEndpoint[];
  /** Both are empty unless the tunnel is Raven. The ConfigMaps are those of the config's name, in any namespace. */
  gateways: readonly GatewayFacts[];
  ravenConfigs: readonly V1ConfigMap[];
  dnsServers: readonly DnsServer[];
  /** What each CoreDNS, and node-local-dns, mounts. */
  dnsConfigMaps: ConfigMapData;
  /** Of our workloads, the tunnel server and each CoreDNS that serves the records, by its title. */
  pods: ReadonlyMap<string, readonly PodFacts[]>;
  apiServers: readonly V1Pod[];
}

/** What takes calls, waiting, or a search of the whole cluster. */
interface Observations {
  /** Each metrics-server. */
  scrapers: readonly Program[];
  deniedRights: DeniedRights;
  lease: LeaseState;
  outputWriters: OutputWriters;
  dnsReplies: readonly DnsReplies[];
  kubeletCalls: readonly KubeletCall[];
  /** The name of each pending CSR for a kubelet's serving certificate, by its user. */
  pendingRequests: ReadonlyMap<string, string>;
}

export interface TunnelEndpoint {
  /** The pod, or else the address. */
  readonly name: string;
  readonly node: string | undefined;
}

export interface LeaseState {
  /** Empty where nobody holds it, or it does not exist. */
  readonly holder: string;
  /** The field manager of the last renewal. */
  readonly manager: string | undefined;
  /** By the holder's clock. */
  readonly since: string | undefined;
  readonly renewed: boolean;
  readonly waitedMs: number;
  /** How long a standby waits for a holder that has stopped. */
  readonly termMs: number;
}

export interface OutputWriters {
  /** Who owned the records when the watch began. */
  readonly claims: readonly Claim[];
  /** The field managers, other than ours, that wrote them during the watch. */
  readonly others: readonly string[];
}

/** For evidence that only adds detail to a finding: without it, a failure must not become a skip. */
export function orElse<T>(read: () => T, fallback: T): T {
  try {
    return read();
  } catch (error) {
    if (error instanceof UnavailableError) return fallback;
    throw error;
  }
}

export function podsOf({ pods }: Evidence, workload: Workload): readonly PodFacts[] {
  return pods().get(titleOf(workload)) ?? [];
}

export function tunnelledResults({ kubeletCalls, state }: Evidence): CallResult[] {
  return orElse(kubeletCalls, []).flatMap(({ node, result }) => (state().tunnel.carries(node) ? [result] : []));
}

/** Our Deployment, where there is one and it can be read. */
export function installedWorkload({ installation }: Evidence): Workload | undefined {
  return orElse(installation, undefined)?.workload;
}

/** A Lease with no managedFields counts as ours. */
export function weLead({ lease }: Evidence): boolean {
  return lease().renewed && (lease().manager ?? PRODUCT) === PRODUCT;
}

/** Whether there is no Deployment of ours, and no sign that the controller runs elsewhere. */
export function isNotInstalled(evidence: Evidence): boolean {
  return orElse(() => !evidence.installation() && evidence.settings.leaderElect && !weLead(evidence), false);
}
