// All that the checks know of a cluster.
import type { V1Pod, V1Service } from '@kubernetes/client-node';
import type { Settings } from '../../config/settings.ts';
import type { KubeconfigChoice } from '../../kube/kubeconfig.ts';
import type { DnsServer } from '../../topology/dns-servers.ts';
import type { Installation } from '../../topology/installation.ts';
import type { Workload } from '../../topology/programs.ts';
import type { DnsAddress } from './gather/dns-query.ts';
import type { DnsReplies } from './gather/dns-replies.ts';
import type { TunnelEndpoint } from './gather/endpoints.ts';
import type { KubeletCall } from './gather/kubelet-calls.ts';
import type { Leadership } from './gather/leadership.ts';
import type { OutputWriters } from './gather/output-writers.ts';
import type { PlanState } from './gather/plan-state.ts';
import type { Right } from './model/rights.ts';

export interface DoctorOptions extends KubeconfigChoice {
  readonly namespace: string;
  readonly node: string | undefined;
  readonly dnsServer: readonly DnsAddress[];
}

/** Evidence could not be had. The message says why, in a sentence. */
export class UnseenError extends Error {}

/** Returns what was gathered, or throws an UnseenError. */
export type Seen<T> = () => T;

export interface Evidence {
  readonly options: DoctorOptions;
  readonly settings: Settings;
  readonly server: string;
  /** Undefined where our Deployment is not installed. */
  readonly installation: Seen<Installation | undefined>;
  readonly deniedRights: Seen<readonly Right[]>;
  /** The Deployments, DaemonSets and Services of the namespace. */
  readonly workloads: Seen<readonly Workload[]>;
  readonly services: Seen<readonly V1Service[]>;
  /** Each Service of the cluster, as `name.namespace`. */
  readonly serviceNames: Seen<ReadonlySet<string>>;
  readonly tunnelService: Seen<V1Service | undefined>;
  readonly tunnelEndpoints: Seen<readonly TunnelEndpoint[]>;
  readonly leadership: Seen<Leadership>;
  readonly outputWriters: Seen<OutputWriters>;
  readonly state: Seen<PlanState>;
  readonly dnsServers: Seen<readonly DnsServer[]>;
  readonly dnsReplies: Seen<readonly DnsReplies[]>;
  readonly apiServers: Seen<readonly V1Pod[]>;
  readonly kubeletCalls: Seen<readonly KubeletCall[]>;
}

/** For evidence that only sharpens a finding: its lack must not turn a failure into a skip. */
export function orElse<T>(seen: Seen<T>, fallback: T): T {
  try {
    return seen();
  } catch (error) {
    if (error instanceof UnseenError) return fallback;
    throw error;
  }
}
