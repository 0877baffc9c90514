// All that the checks know of a cluster. Gatherers make it, and checks judge it.
import type { V1ConfigMap, V1Pod, V1Service } from '@kubernetes/client-node';
import type { Settings } from '../../config/settings.ts';
import type { DnsServer } from '../../inspect/coredns/dns-servers.ts';
import type { Installation } from '../../inspect/installation.ts';
import type { GatewayFacts } from '../../inspect/openyurt/raven.ts';
import type { ConfigMapData } from '../../inspect/pods/mounts.ts';
import type { Program, Workload } from '../../inspect/pods/programs.ts';
import type { KubeconfigChoice } from '../../kube/auth/kubeconfig.ts';
import type { Claim } from '../../kube/field-managers.ts';
import type { Selector } from '../../lib/selector.ts';
import type { Tunnel } from '../../plan/records/tunnel.ts';
import type { Snapshot } from '../../plan/snapshot.ts';
import type { Plan } from '../../plan/whole-plan.ts';
import type { DnsAddress, DnsReplica, DnsReplies, KubeletCall } from './calls.ts';
import type { ExaminedNode } from './nodes.ts';
import type { DeniedRights } from './rights.ts';

export interface DoctorOptions extends KubeconfigChoice {
  readonly namespace: string;
  readonly node: string | undefined;
  readonly selector: Selector | undefined;
  readonly all: boolean;
  readonly dnsServer: readonly DnsAddress[];
}

/** Evidence could not be gathered. The message says why, in a sentence. */
export class UnavailableError extends Error {}

/** Returns what was gathered, or throws an UnavailableError. */
export type Gathered<T> = () => T;

export interface Evidence {
  readonly options: DoctorOptions;
  readonly settings: Settings;
  readonly server: string;
  /** Undefined where our Deployment is not installed. */
  readonly installation: Gathered<Installation | undefined>;
  readonly deniedRights: Gathered<DeniedRights>;
  /** The Deployments, DaemonSets and Services of the namespace. */
  readonly workloads: Gathered<readonly Workload[]>;
  readonly services: Gathered<readonly V1Service[]>;
  /** Those of kube-system, where the cluster's DNS is. */
  readonly systemServices: Gathered<readonly V1Service[]>;
  /** Each Service of the cluster, by its DNS name `name.namespace`. */
  readonly serviceNames: Gathered<ReadonlyMap<string, V1Service['metadata']>>;
  readonly tunnelService: Gathered<V1Service | undefined>;
  readonly tunnelEndpoints: Gathered<readonly TunnelEndpoint[]>;
  /** Both are empty unless the tunnel is Raven. The ConfigMaps are those of the config's name, in any namespace. */
  readonly gateways: Gathered<readonly GatewayFacts[]>;
  readonly ravenConfigs: Gathered<readonly V1ConfigMap[]>;
  readonly lease: Gathered<LeaseState>;
  readonly outputWriters: Gathered<OutputWriters>;
  readonly state: Gathered<PlanState>;
  readonly dnsServers: Gathered<readonly DnsServer[]>;
  /** What the cluster's own CoreDNS and node-local-dns mount. */
  readonly dnsConfigMaps: Gathered<ConfigMapData>;
  readonly dnsReplicas: Gathered<readonly DnsReplica[]>;
  readonly dnsReplies: Gathered<readonly DnsReplies[]>;
  readonly apiServers: Gathered<readonly V1Pod[]>;
  readonly kubeletCalls: Gathered<readonly KubeletCall[]>;
  /** The name of each pending CSR for a kubelet's serving certificate, by its user. */
  readonly pendingRequests: Gathered<ReadonlyMap<string, string>>;
  /** Each metrics-server. */
  readonly scrapers: Gathered<readonly Program[]>;
}

export interface TunnelEndpoint {
  /** The pod, or else the address: a dual-stack pod is in two slices. */
  readonly name: string;
  readonly ready: boolean;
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
}

export interface OutputWriters {
  /** Who owned the records when the watch began. */
  readonly claims: readonly Claim[];
  /** The field managers, other than ours, that wrote them during the watch. */
  readonly others: readonly string[];
}

export interface PlanState {
  readonly snapshot: Snapshot;
  readonly plan: Plan;
  /** It carries a node if the name that kube-apiserver dials leads there. */
  readonly tunnel: Tunnel;
  readonly allNodes: readonly ExaminedNode[];
  /** The node that --node names. */
  readonly followed: ExaminedNode | undefined;
  /** That node, or those that --selector matches, or else all. */
  readonly nodes: readonly ExaminedNode[];
  /** The names whose published records differ from the plan. */
  readonly staleNames: readonly string[];
}

/** For evidence that only adds detail to a finding: without it, a failure must not become a skip. */
export function orElse<T>(read: Gathered<T>, fallback: T): T {
  try {
    return read();
  } catch (error) {
    if (error instanceof UnavailableError) return fallback;
    throw error;
  }
}
