import { PROFILE_NAMES, PROFILES, type Profile } from '../plan/profiles.ts';
import { LOG_FORMATS, LOG_LEVELS } from '../telemetry/log.ts';
import type { FlagTable, Values } from './flags.ts';
import * as value from './values.ts';

/** client-go's jitter factor, which leaves time to retry a renewal within the deadline. */
const RETRY_MARGIN = 1.2;

/** The settings whose defaults come from the profile. */
type ObjectName = 'recordsConfigmap' | 'recordsKey' | 'tunnelService' | 'tunnelConfig' | 'leaderElectResourceName';

/** Each is named after its flag. Durations are in milliseconds. */
export type Settings = SettingsValues & Readonly<Record<ObjectName, string>>;

function byProfile(key: keyof Profile): string {
  const names = new Set(PROFILE_NAMES.map((name) => PROFILES[name][key]));
  return `(default: ${[...names].join(', or for raven ')})`;
}

export const CLUSTER_FLAGS = {
  kubeconfig: { kind: value.filePath, help: "kubeconfig file (default: $KUBECONFIG, the pod's own, ~/.kube/config)" },
  context: { kind: value.anyName, help: 'kubeconfig context (default: its current one)' },
  namespace: {
    kind: value.labelName,
    default: 'kube-system',
    help: 'namespace of the tunnel, the records and the Lease',
  },
} as const satisfies FlagTable;

/** For the commands that the chart runs in a pod of their own. */
export const WAIT_FOR_API_FLAG = {
  kind: value.duration('0s'),
  default: '0s',
  help: 'how long to wait for an API server that does not answer',
} as const;

export const OBJECT_FLAGS = {
  profile: { kind: value.oneOf(PROFILE_NAMES), default: 'yurt-tunnel', help: 'the tunnel that the cluster runs' },
  recordsConfigmap: {
    kind: value.objectName,
    help: `ConfigMap that holds the records ${byProfile('recordsConfigmap')}`,
  },
  recordsKey: { kind: value.configMapKey, help: `key of the records in it ${byProfile('recordsKey')}` },
  tunnelService: { kind: value.labelName, help: `Service of the tunnel server ${byProfile('tunnelService')}` },
  tunnelConfig: { kind: value.objectName, help: `ConfigMap of the tunnel server ${byProfile('tunnelConfig')}` },
} as const satisfies FlagTable;

export const RECORD_FLAGS = {
  tunnelAddress: {
    kind: value.tunnelAddress,
    default: 'cluster-ip',
    help: "what edge nodes resolve to: the Service's cluster-ip, its load-balancer, or a list of IPs",
  },
  edgeSelector: { kind: value.selector, default: 'openyurt.io/is-edge-worker=true', help: 'labels of edge nodes' },
  nodeAddressTypes: {
    kind: value.addressTypes,
    default: 'InternalIP,ExternalIP',
    help: 'what cloud nodes resolve to, in order of preference',
  },
  hostnameAliases: {
    kind: value.oneOf(['safe', 'all', 'none']),
    default: 'safe',
    help: 'which Hostname addresses to publish besides node names; safe means those of trusted nodes',
  },
  clusterDomain: { kind: value.domain, default: 'cluster.local', help: 'no Hostname under this domain is published' },
  protectedNames: {
    kind: value.namePatterns,
    repeatable: true,
    help: 'names that no node may have, such as registry,*.infra.example; repeatable',
  },
  discoverProtectedNames: {
    kind: value.boolean,
    default: 'true',
    help: "also protect the hosts in kube-apiserver's flags and in webhook URLs",
  },
  hostAlias: { kind: value.hostAlias, repeatable: true, help: 'a fixed record, which wins over a node; repeatable' },
} as const satisfies FlagTable;

export const PORT_FLAGS = {
  syncPorts: { kind: value.boolean, default: 'true', help: "keep the tunnel Service's dnat- ports as configured" },
  securePort: { kind: value.port, default: '10263', help: "the tunnel server's port for HTTPS" },
  insecurePort: { kind: value.port, default: '10264', help: "the tunnel server's port for HTTP" },
} as const satisfies FlagTable;

const DELIVERY_FLAGS = {
  dnsSyncPeriod: { kind: value.duration('1s'), default: '10m', help: 'time between full resyncs' },
  hostsFile: { kind: value.filePath, help: 'also keep the records in this file, on every replica' },
  hostsFileOnly: {
    kind: value.boolean,
    default: 'false',
    help: 'keep only --hosts-file, and write nothing to the cluster',
  },
  refreshPods: { kind: value.selector, help: 'labels of pods that mount the ConfigMap, to refresh after each write' },
} as const satisfies FlagTable;

const ELECTION_FLAGS = {
  leaderElect: { kind: value.boolean, default: 'true', help: 'write to the cluster only while holding the Lease' },
  leaderElectLeaseDuration: { kind: value.duration('1s'), default: '15s', help: 'how long standbys wait for a leader' },
  leaderElectRenewDeadline: {
    kind: value.duration('100ms'),
    default: '10s',
    help: 'how long the leader may write after one renewal',
  },
  leaderElectRetryPeriod: { kind: value.duration('100ms'), default: '2s', help: 'time between attempts on the Lease' },
  leaderElectResourceName: { kind: value.objectName, help: `name of the Lease ${byProfile('lease')}` },
} as const satisfies FlagTable;

export const TELEMETRY_FLAGS = {
  metricsBindAddress: { kind: value.bindAddress, default: ':8080', help: 'where to serve /metrics; 0 for nowhere' },
  healthProbeBindAddress: {
    kind: value.bindAddress,
    default: ':8081',
    help: 'where to serve /healthz and /readyz; 0 for nowhere',
  },
  wiringConfigmap: {
    kind: value.objectName,
    help: "ConfigMap with the agents' reports, to export as a metric and Events",
  },
  logLevel: { kind: value.oneOf(LOG_LEVELS), default: 'info', help: 'lowest level to log' },
  logFormat: { kind: value.oneOf(LOG_FORMATS), default: 'json', help: 'format of the logs' },
} as const satisfies FlagTable;

/** The controller's flags, under their headings in --help. */
export const SETTINGS_GROUPS: Readonly<Record<string, FlagTable>> = {
  Cluster: CLUSTER_FLAGS,
  Objects: OBJECT_FLAGS,
  Records: RECORD_FLAGS,
  Ports: PORT_FLAGS,
  Delivery: DELIVERY_FLAGS,
  'Leader election': ELECTION_FLAGS,
  Telemetry: TELEMETRY_FLAGS,
};

export const SETTINGS_FLAGS = {
  ...CLUSTER_FLAGS,
  ...OBJECT_FLAGS,
  ...RECORD_FLAGS,
  ...PORT_FLAGS,
  ...DELIVERY_FLAGS,
  ...ELECTION_FLAGS,
  ...TELEMETRY_FLAGS,
} as const;

type SettingsValues = Values<typeof SETTINGS_FLAGS>;

/** Fills in the names that were left to the profile. */
export function toSettings(values: SettingsValues): Settings {
  const profile = PROFILES[values.profile];
  return {
    ...values,
    recordsConfigmap: values.recordsConfigmap ?? profile.recordsConfigmap,
    recordsKey: values.recordsKey ?? profile.recordsKey,
    tunnelService: values.tunnelService ?? profile.tunnelService,
    tunnelConfig: values.tunnelConfig ?? profile.tunnelConfig,
    leaderElectResourceName: values.leaderElectResourceName ?? profile.lease,
  };
}

export function settingsConflicts(values: Partial<SettingsValues>): string[] {
  const { leaderElectLeaseDuration: lease, leaderElectRenewDeadline: renew, leaderElectRetryPeriod: retry } = values;
  const seconds = (ms: number): string => `${ms / 1000}s`;
  const faults: string[] = [];
  if (values.hostsFileOnly && values.hostsFile === undefined) {
    faults.push('--hosts-file-only: there is no file to keep. Give its path in --hosts-file.');
  }
  if (values.leaderElect && lease && renew && lease <= renew) {
    faults.push(
      `--leader-elect-lease-duration: ${seconds(lease)} must be longer than ` +
        `--leader-elect-renew-deadline, which is ${seconds(renew)}.`,
    );
  }
  if (values.leaderElect && renew && retry && renew <= RETRY_MARGIN * retry) {
    faults.push(
      `--leader-elect-renew-deadline: ${seconds(renew)} must be longer than ${RETRY_MARGIN} times ` +
        `--leader-elect-retry-period, which is ${seconds(retry)}.`,
    );
  }
  return faults;
}
