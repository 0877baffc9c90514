import { type FlagTable, readFlags } from '../config/flags.ts';
import { CLUSTER_FLAGS, TELEMETRY_FLAGS } from '../config/settings.ts';
import * as value from '../config/values.ts';
import { KUBEADM_MANIFEST, KUBEADM_PATCHES } from '../inspect/apiserver/apiserver.ts';
import { WIRING_MODES } from '../inspect/apiserver/wiring-state.ts';
import { connect } from '../kube/client.ts';
import { PRODUCT, VERSION } from '../lib/product.ts';
import { createLogger } from '../telemetry/log.ts';
import { abortOnSignal } from '../wiring/interrupt.ts';
import type { CommandSpec } from './command.ts';
import { FLAGS as SETUP } from './setup-apiserver.ts';

const count = value.valueKind('number', 'a whole number', (text) =>
  /^\d{1,9}$/.test(text) ? Number(text) : undefined,
);

const AGENT_FLAGS = {
  wiring: {
    kind: value.oneOf(WIRING_MODES),
    default: 'auto',
    help: 'keep kube-apiserver wired, or take our changes out',
  },
  node: { kind: value.objectName, help: "this host's Node (required)" },
  wiringConfigmap: {
    kind: value.objectName,
    default: `${PRODUCT}-wiring`,
    help: "the ConfigMap for the hosts' reports, and the Lease of the same name",
  },
  retry: { kind: count, default: '0', help: 'raise it to try again where the agent has given up' },
  quietPeriod: { kind: value.duration('0'), default: '5m', help: 'how long the static pods must have been unchanged' },
  timeout: { kind: value.duration('1s'), default: '5m', help: 'how long kube-apiserver may take to be ready' },
  pollPeriod: { kind: value.duration('100ms'), default: '5s', help: 'time between checks of the host and the cluster' },
} as const satisfies FlagTable;

const HOST_FLAGS = {
  manifest: { kind: value.filePath, default: KUBEADM_MANIFEST, help: "kube-apiserver's static pod" },
  kubeadmPatches: { ...SETUP.kubeadmPatches, default: KUBEADM_PATCHES, help: "kubeadm's --patches folder" },
  nameserver: { kind: value.ipAddress, default: '127.0.10.53', help: 'address of the host resolver' },
  resolvConf: { kind: value.filePath, default: '/etc/resolv.conf', help: "the host's resolver file" },
  hostsFile: { kind: value.filePath, default: '/etc/hosts', help: "the host's hosts file" },
  clusterDomain: SETUP.clusterDomain,
  kubeletCa: SETUP.kubeletCa,
} as const satisfies FlagTable;

const LOG_FLAGS = { logLevel: TELEMETRY_FLAGS.logLevel, logFormat: TELEMETRY_FLAGS.logFormat } as const;

export const agentCommand: CommandSpec = {
  name: 'agent',
  summary: "keep this host's kube-apiserver wired; the chart runs it for apiserver.wiring",
  groups: { Agent: AGENT_FLAGS, Host: HOST_FLAGS, Cluster: CLUSTER_FLAGS, Logs: LOG_FLAGS },
  epilogue: `Example:
  ${PRODUCT} agent --node cp-1

Exit status: 0 after SIGTERM or SIGINT, or to have a replaced file of the host mounted again; 2 for bad configuration.`,
  async action(given): Promise<number> {
    const signal = abortOnSignal();
    const { node = '', ...values } = readFlags(
      { ...AGENT_FLAGS, ...HOST_FLAGS, ...CLUSTER_FLAGS, ...LOG_FLAGS },
      given,
      (valid) => (valid.node ? [] : ["--node: it is required. It takes the name of this host's Node."]),
    );
    const log = createLogger(values, () => undefined);
    const { Agent } = await import('../wiring/agent/agent.ts');
    const agent = new Agent({ ...values, node }, connect(values), log);
    log.info({ version: VERSION, node, wiring: values.wiring }, 'started');
    await agent.run(signal);
    return 0;
  },
};
