import { type FlagTable, readFlags } from '../config/flags.ts';
import { SETTINGS_FLAGS, SETTINGS_GROUPS, settingsConflicts, toSettings } from '../config/settings.ts';
import * as value from '../config/values.ts';
import { connect } from '../kube/client.ts';
import { PRODUCT } from '../lib/product.ts';
import type { CommandSpec } from './command.ts';

const PLAN_FLAGS = {
  from: { kind: value.filePath, help: 'read the JSON or YAML of "kubectl get", not a cluster; - for standard input' },
  output: { kind: value.oneOf(['text', 'json', 'hosts']), default: 'text', help: 'the changes, or all the records' },
} as const satisfies FlagTable;

export const planCommand: CommandSpec = {
  name: 'plan',
  summary: 'show the records and ports that run would change; writes nothing',
  // All of run's, so that its command line can be tried as it is.
  groups: { Plan: PLAN_FLAGS, ...SETTINGS_GROUPS },
  epilogue: `Where the controller's Deployment is installed, its settings are the defaults, except with --from.

Examples:
  ${PRODUCT} plan
  ${PRODUCT} plan --edge-selector site=factory --output json
  kubectl get nodes,services,configmaps -n kube-system -o json | ${PRODUCT} plan --from -

Exit status: 0 for no change, 1 for changes, 2 for an error.`,
  async action(given): Promise<number> {
    const { from, output, ...values } = readFlags({ ...PLAN_FLAGS, ...SETTINGS_FLAGS }, given, settingsConflicts);
    const [{ printPlan }, { adoptSettings }] = await Promise.all([
      import('../preview/print.ts'),
      import('../doctor/adopt-settings.ts'),
    ]);
    if (from !== undefined) return (await printPlan(from, toSettings(values), output)) ? 1 : 0;
    const client = connect(values);
    const { settings, note } = await adoptSettings(client, given);
    if (note) process.stderr.write(`note: ${note}\n`);
    return (await printPlan(client, settings, output)) ? 1 : 0;
  },
};
