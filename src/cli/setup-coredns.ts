import { type FlagTable, readFlags } from '../config/flags.ts';
import { CLUSTER_FLAGS, OBJECT_FLAGS } from '../config/settings.ts';
import * as value from '../config/values.ts';
import { isObjectName } from '../lib/names.ts';
import { PRODUCT } from '../lib/product.ts';
import type { WorkloadName } from '../wiring/coredns/cluster-dns.ts';
import type { CommandSpec } from './command.ts';

const workloadName = value.valueKind<WorkloadName>('kind/name', 'deployment/NAME or daemonset/NAME', (text) => {
  const [, deployment, name = ''] = /^(?:(deploy|deployments?)|ds|daemonsets?)(?:\.apps)?\/(.*)$/i.exec(text) ?? [];
  return isObjectName(name) ? { kind: deployment ? 'Deployment' : 'DaemonSet', name } : undefined;
});

const ACTION_FLAGS = {
  workload: { kind: workloadName, help: 'Deployment or DaemonSet to wire (default: the one that runs CoreDNS)' },
  dryRun: { kind: value.boolean, default: 'false', help: 'print the change as a diff, and write nothing' },
  undo: { kind: value.boolean, default: 'false', help: 'remove what this command added' },
  timeout: { kind: value.duration('1s'), default: '2m', help: 'how long a rollout may go without progress' },
} as const satisfies FlagTable;

const { profile, recordsConfigmap, recordsKey } = OBJECT_FLAGS;
const SOURCE_FLAGS = { profile, recordsConfigmap, recordsKey };

export const setupCoreDnsCommand: CommandSpec = {
  name: 'coredns',
  summary: "have the cluster's own CoreDNS serve the records; reverts if the rollout fails",
  groups: { Action: ACTION_FLAGS, Records: SOURCE_FLAGS, Cluster: CLUSTER_FLAGS },
  epilogue: `Examples:
  ${PRODUCT} setup coredns --dry-run
  ${PRODUCT} setup coredns --workload daemonset/coredns
  ${PRODUCT} setup coredns --undo

Exit status: 0 when done, 2 for an error.`,
  async action(given): Promise<number> {
    const values = readFlags({ ...ACTION_FLAGS, ...SOURCE_FLAGS, ...CLUSTER_FLAGS }, given);
    const { setUpCoreDns } = await import('../wiring/coredns/setup-coredns.ts');
    await setUpCoreDns(values);
    return 0;
  },
};
