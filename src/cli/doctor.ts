import { writeFile } from 'node:fs/promises';
import { isIP } from 'node:net';
import { type FlagTable, readFlags } from '../config/flags.ts';
import { SETTINGS_FLAGS, SETTINGS_GROUPS, WAIT_FOR_API_FLAG } from '../config/settings.ts';
import * as value from '../config/values.ts';
import type { DnsAddress } from '../doctor/evidence/calls.ts';
import { parsePort } from '../lib/addresses.ts';
import { messageOf, UserError } from '../lib/errors.ts';
import { isHostName, normalizeName } from '../lib/names.ts';
import { print } from '../lib/output.ts';
import { PRODUCT } from '../lib/product.ts';
import type { CommandSpec } from './command.ts';

const dnsAddress = value.valueKind<DnsAddress>(
  'address',
  'an address such as 10.96.0.53, localhost:5353 or [::1]:5353',
  (text) => {
    if (isIP(text)) return { host: text, port: 53 };
    const [, ipv6, name = '', digits = '53'] = /^(?:\[(.+)\]|([^:]+))(?::(\d+))?$/.exec(text) ?? [];
    const host = ipv6 ?? normalizeName(name);
    const port = parsePort(digits);
    return port && (isIP(host) || isHostName(host)) ? { host, port } : undefined;
  },
);

const DOCTOR_FLAGS = {
  node: {
    kind: value.objectName,
    help: 'check every step for this node (default: all nodes, and calls to one in each site)',
  },
  selector: { kind: value.selector, help: 'check only the nodes with these labels' },
  all: {
    kind: value.boolean,
    default: 'false',
    help: 'call the kubelet of every Ready node, and not one in each site',
  },
  output: { kind: value.oneOf(['text', 'json']), default: 'text', help: 'how the checks are printed' },
  dnsServer: { kind: dnsAddress, repeatable: true, help: 'ask this server over TCP, and not the replicas; repeatable' },
  terminationLog: { kind: value.filePath, help: "also write the start of the report here, for a pod's status" },
  waitForApi: WAIT_FOR_API_FLAG,
} as const satisfies FlagTable;

/** Of a longer message, the kubelet keeps the end. The first failure is at the start. */
const TERMINATION_LOG_BYTES = 4_096;

async function writeTerminationLog(path: string, report: string): Promise<void> {
  await writeFile(path, Buffer.from(report).subarray(0, TERMINATION_LOG_BYTES)).catch((cause: unknown) => {
    throw new UserError(`--termination-log: ${messageOf(cause)}`);
  });
}

export const doctorCommand: CommandSpec = {
  name: 'doctor',
  summary: 'check the chain from kube-apiserver to a kubelet, and say how to fix it; writes nothing',
  groups: { Doctor: DOCTOR_FLAGS, ...SETTINGS_GROUPS },
  epilogue: `Where the controller's Deployment is installed, its settings are the defaults.

Examples:
  ${PRODUCT} doctor
  ${PRODUCT} doctor --node edge-1
  ${PRODUCT} doctor --selector apps.openyurt.io/nodepool=site-07 --all
  ${PRODUCT} doctor --dns-server 10.96.0.53 --output json

Exit status: 0 when no check failed, 1 when some failed, 2 for an error or when nothing could be checked.`,
  async action(given): Promise<number> {
    const options = readFlags({ ...DOCTOR_FLAGS, ...SETTINGS_FLAGS }, given, ({ node, selector, all }) =>
      node !== undefined && (selector || all) ? ['--node: it checks one node, so leave out --selector and --all.'] : [],
    );
    const [{ diagnose }, { formatReport, wantsColor }, { progressOn }] = await Promise.all([
      import('../doctor/doctor.ts'),
      import('../doctor/report.ts'),
      import('../doctor/progress.ts'),
    ]);
    const progress = progressOn(process.stderr, given.env);
    const results = await diagnose(options, given, progress.update).finally(progress.clear);
    print(formatReport(results, options.output, wantsColor(process.stdout, given.env)));
    if (options.terminationLog) await writeTerminationLog(options.terminationLog, formatReport(results, 'text', false));
    return results.some(({ findings }) => findings[0].status === 'fail') ? 1 : 0;
  },
};
