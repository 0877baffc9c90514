import { type FlagTable, readFlags } from '../config/flags.ts';
import { CLUSTER_FLAGS, WAIT_FOR_API_FLAG } from '../config/settings.ts';
import * as value from '../config/values.ts';
import { PRODUCT } from '../lib/product.ts';
import type { CommandSpec } from './command.ts';

const CHECK_FLAGS = {
  nameserver: { kind: value.ipAddress, repeatable: true, help: 'address of a resolver that is to be removed' },
  dnsService: { kind: value.labelName, help: 'DNS Service in --namespace that is to be removed' },
  wiringConfigmap: { kind: value.objectName, help: "the agents' ConfigMap; also fail while one keeps its host wired" },
  advice: {
    kind: value.valueKind('text', 'a text', (text) => text || undefined),
    default: 'First run "setup apiserver --undo --write" on each control-plane host.',
    help: 'what to print where the check does not pass',
  },
  waitForApi: WAIT_FOR_API_FLAG,
} as const satisfies FlagTable;

export const checkUnwiredCommand: CommandSpec = {
  name: 'check-unwired',
  summary: 'fail while a kube-apiserver asks the given resolvers; "helm uninstall" runs it',
  groups: { Check: CHECK_FLAGS, Cluster: CLUSTER_FLAGS },
  epilogue: `Example:
  ${PRODUCT} check-unwired --nameserver 127.0.10.53 --dns-service tunnel-dns

Exit status: 0 if none asks them, 1 if one does, 2 for an error.`,
  async action(given): Promise<number> {
    const values = readFlags({ ...CHECK_FLAGS, ...CLUSTER_FLAGS }, given, ({ nameserver, dnsService }) =>
      nameserver?.length || dnsService ? [] : ['Give --nameserver, --dns-service or both.'],
    );
    const { checkUnwired } = await import('../wiring/apiserver/check-unwired.ts');
    return (await checkUnwired(values)) ? 0 : 1;
  },
};
