import { type FlagTable, readFlags } from '../config/flags.ts';
import { SETTINGS_FLAGS, SETTINGS_GROUPS } from '../config/settings.ts';
import * as value from '../config/values.ts';
import { PRODUCT } from '../lib/product.ts';
import type { CommandSpec } from './command.ts';

const STATUS_FLAGS = {
  selector: { kind: value.selector, help: 'list the nodes with these labels' },
  output: { kind: value.oneOf(['text', 'json']), default: 'text', help: 'how the status is printed' },
  wait: { kind: value.boolean, default: 'false', help: 'wait until all is well, also while the API server is down' },
  timeout: { kind: value.duration('1s'), default: '15m', help: 'how long --wait waits' },
} as const satisfies FlagTable;

export const statusCommand: CommandSpec = {
  name: 'status',
  operands: '[NODE...]',
  summary: 'show whether all is well, or why a node resolves as it does; writes nothing',
  groups: { Status: STATUS_FLAGS, ...SETTINGS_GROUPS },
  epilogue: `Where the controller's Deployment is installed, its settings are the defaults.

Examples:
  ${PRODUCT} status
  ${PRODUCT} status --wait
  ${PRODUCT} status edge-1 cloud-1
  ${PRODUCT} status --selector apps.openyurt.io/nodepool=site-07 --output json

Exit status: 0 when all is well, 1 when it is not, 2 for an error.`,
  async action(given): Promise<number> {
    const names = given.operands ?? [];
    const options = readFlags({ ...STATUS_FLAGS, ...SETTINGS_FLAGS }, given, ({ selector }) =>
      selector && names.length > 0 ? ['--selector: give it or the names of nodes, and not both.'] : [],
    );
    const { showStatus } = await import('../doctor/status/status.ts');
    return (await showStatus({ ...options, names }, given)) ? 0 : 1;
  },
};
